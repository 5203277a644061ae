load("//tools/bazel:cc.bzl", "trampc_library")

trampc_library(
    name = "prove",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//compiler:after_backend_x86"],
    deps = [
        "//compiler/check/prove/machine",
        "@trampc_deps//:fmt",
    ],
)
