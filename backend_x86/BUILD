load("//tools/bazel:cc.bzl", "trampc_library")

package(default_visibility = ["//visibility:public"])

trampc_library(
    name = "encoder",
    srcs = [
        "assembler.cc",
        "assembler.h",
        "encoder.cc",
    ],
    hdrs = [
        "code.h",
        "encoder.h",
    ],
    deps = [
        "//compiler/instantiate",
        "@trampc_deps//:fmt",
        "@trampc_deps//:xbyak",
    ],
)

trampc_library(
    name = "listing",
    srcs = [
        "disassemble.cc",
        "listing.cc",
        "mismatch.cc",
    ],
    hdrs = [
        "disassemble.h",
        "listing.h",
        "mismatch.h",
    ],
    deps = [
        ":encoder",
        "@trampc_deps//:fmt",
        "@trampc_deps//:zydis",
    ],
)
