load("//tools/bazel:cc.bzl", "trampc_library")

trampc_library(
    name = "code",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//compiler:after_backend_x86"],
    deps = [
        "//backend_x86:encoder",
        "//backend_x86:program",
        "//compiler/check/prove/cases",
        "//compiler/isa:decode",
        "//compiler/machine",
    ],
)
