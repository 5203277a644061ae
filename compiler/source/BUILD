load("//tools/bazel:cc.bzl", "trampc_library")

trampc_library(
    name = "source",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//visibility:public"],
    deps = ["@trampc_deps//:fmt"],
)
