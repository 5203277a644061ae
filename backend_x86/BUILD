load("//tools/bazel:cc.bzl", "trampc_library")

package(default_visibility = [
    "//backend_x86:__subpackages__",
    "//compiler:after_backend_x86",
])

trampc_library(
    name = "encoder",
    srcs = [
        "assembler.cc",
        "assembler.h",
        "encoder.cc",
        "fit.cc",
        "lower.cc",
        "operands.cc",
        "other_encodings.cc",
        "pattern.h",
        "pattern_cache.cc",
        "pattern_cache.h",
        "pattern_maker.cc",
        "pattern_maker.h",
        "short_jumps.cc",
        "xbyak_calls.cc",
        "xbyak_calls.h",
    ],
    hdrs = [
        "code.h",
        "encoder.h",
        "fit.h",
        "lower.h",
        "short_jumps.h",
    ],
    deps = [
        "//compiler/instantiate",
        "//compiler/machine:relocation",
        "@trampc_deps//:fmt",
        "@trampc_deps//:xbyak",
    ],
)

trampc_library(
    name = "listing",
    srcs = [
        "disassemble.cc",
        "listing.cc",
    ],
    hdrs = [
        "disassemble.h",
        "listing.h",
    ],
    deps = [
        ":encoder",
        "@trampc_deps//:fmt",
        "@trampc_deps//:zydis",
    ],
)

trampc_library(
    name = "program",
    srcs = ["program.cc"],
    hdrs = ["program.h"],
    deps = [
        ":encoder",
        "//compiler/machine",
    ],
)

trampc_library(
    name = "unwind",
    srcs = [
        "call_frame.cc",
        "unwind.cc",
    ],
    hdrs = ["unwind.h"],
    deps = [
        ":encoder",
        ":program",
        "//compiler/isa:decode",
        "//compiler/machine",
        "@trampc_deps//:dw",
        "@trampc_deps//:fmt",
    ],
)

trampc_library(
    name = "linkable",
    srcs = [
        "assembly.cc",
        "att_syntax.cc",
        "att_syntax.h",
        "elf_builder.cc",
        "elf_object.cc",
        "routine.cc",
    ],
    hdrs = [
        "assembly.h",
        "elf_builder.h",
        "elf_object.h",
        "routine.h",
    ],
    deps = [
        ":listing",
        ":unwind",
        "@trampc_deps//:elf",
        "@trampc_deps//:fmt",
        "@trampc_deps//:zydis",
    ],
)

trampc_library(
    name = "header",
    srcs = ["c_header.cc"],
    hdrs = ["c_header.h"],
    deps = [
        "//compiler/instantiate",
        "@trampc_deps//:fmt",
    ],
)

trampc_library(
    name = "view_header",
    srcs = ["view_header.cc"],
    hdrs = ["view_header.h"],
    deps = [
        "//compiler/access",
        "@trampc_deps//:fmt",
    ],
)
