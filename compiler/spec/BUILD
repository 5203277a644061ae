load("//tools/bazel:cc.bzl", "trampc_library")

# What compiler/resolve produces and every later stage reads. It does not link the parser.
trampc_library(
    name = "spec",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//compiler:after_spec"],
    deps = [
        "//compiler/isa",
        "//compiler/machine:checks",
        "//compiler/source",
        "@trampc_deps//:cereal",
        "@trampc_deps//:fmt",
    ],
)
