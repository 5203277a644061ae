load("//tools/bazel:cc.bzl", "trampc_library")

trampc_library(
    name = "source",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//compiler:after_source"],
    deps = [
        "@trampc_deps//:fmt",
        "@trampc_deps//:utf8cpp",
    ],
)
