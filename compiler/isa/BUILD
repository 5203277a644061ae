load("//tools/bazel:cc.bzl", "trampc_library")

package(default_visibility = ["//compiler:after_isa"])

trampc_library(
    name = "isa",
    srcs = [
        "instructions.cc",
        "registers.cc",
    ],
    hdrs = [
        "conventions.h",
        "flags.h",
        "instructions.h",
        "registers.h",
    ],
    deps = [
        "//compiler/source",
        "@trampc_deps//:fmt",
    ],
)
