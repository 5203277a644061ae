load("//tools/bazel:cc.bzl", "trampc_library")

trampc_library(
    name = "search",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    linkopts = ["-pthread"],
    visibility = ["//compiler:after_backend_x86"],
    deps = [
        "//compiler/instantiate",
        "@trampc_deps//:fmt",
    ],
)
