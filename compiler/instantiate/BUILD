load("//tools/bazel:cc.bzl", "trampc_library")

package(default_visibility = ["//compiler:after_instantiate"])

trampc_library(
    name = "instantiate",
    srcs = [
        "bases.cc",
        "case.cc",
        "evaluator.cc",
        "frame.cc",
        "instantiate.cc",
        "names.cc",
        "operations.cc",
        "placement.cc",
        "work_limit.cc",
    ],
    hdrs = [
        "bases.h",
        "case.h",
        "evaluator.h",
        "frame.h",
        "instance.h",
        "instantiate.h",
        "names.h",
        "placement.h",
        "work_limit.h",
    ],
    deps = [
        "//compiler/abi:signature",
        "//compiler/isa:decode",
        "//compiler/source",
        "//compiler/spec",
        "@trampc_deps//:fmt",
    ],
)
