load("//tools/bazel:cc.bzl", "trampc_library")

trampc_library(
    name = "effort",
    hdrs = ["effort.h"],
    visibility = ["//compiler:after_backend_x86"],
)

trampc_library(
    name = "prove",
    srcs = glob(["*.cc"]),
    hdrs = glob(
        ["*.h"],
        exclude = ["effort.h"],
    ),
    visibility = ["//compiler:after_backend_x86"],
    deps = [
        ":effort",
        "//compiler/check/prove/machine",
        "//compiler/check/search",
        "@trampc_deps//:fmt",
    ],
)
