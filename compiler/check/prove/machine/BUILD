load("//tools/bazel:cc.bzl", "trampc_library")

trampc_library(
    name = "machine",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//compiler:after_backend_x86"],
    deps = [
        "//compiler/check/prove:effort",
        "//compiler/check/prove/code",
        "//compiler/machine",
    ],
)
