load("//tools/bazel:cc.bzl", "trampc_library")

trampc_library(
    name = "support",
    testonly = True,
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    copts = ["-O0"],
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//compiler/source",
        "@trampc_deps//:doctest",
    ],
)
