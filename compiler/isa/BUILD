load("//tools/bazel:cc.bzl", "trampc_library")

package(default_visibility = ["//compiler:after_isa"])

trampc_library(
    name = "isa",
    srcs = [
        "conventions.cc",
        "instructions.cc",
        "registers.cc",
    ],
    hdrs = [
        "conventions.h",
        "dwarf_numbers.h",
        "flags.h",
        "instructions.h",
        "registers.h",
    ],
    deps = [
        "//compiler/source",
        "@trampc_deps//:fmt",
    ],
)

trampc_library(
    name = "decode",
    srcs = [
        "decode.cc",
        "footprint.cc",
        "zydis_view.cc",
        "zydis_view.h",
    ],
    hdrs = ["decode.h"],
    deps = [
        ":isa",
        "@trampc_deps//:zydis",
    ],
)
