load("//tools/bazel:cc.bzl", "trampc_library")

trampc_library(
    name = "prove",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//compiler/diff:__pkg__"],
    deps = ["//compiler/check/prove"],
)
