load("//tools/bazel:cc.bzl", "trampc_library")

trampc_library(
    name = "cases",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//compiler:after_backend_x86"],
    deps = [
        "//compiler/cases",
        "//compiler/check/prove/terms",
        "//compiler/instantiate",
        "@trampc_deps//:fmt",
    ],
)
