load("//tools/bazel:cc.bzl", "trampc_library")

package(default_visibility = ["//compiler:after_abi"])

trampc_library(
    name = "signature",
    hdrs = [
        "compiler.h",
        "odd_callees.h",
        "signature.h",
    ],
)

trampc_library(
    name = "symbols",
    srcs = ["symbols.cc"],
    hdrs = ["symbols.h"],
)

trampc_library(
    name = "debug_file",
    srcs = ["debug_file.cc"],
    hdrs = ["debug_file.h"],
    deps = [
        "//compiler/source",
        "@trampc_deps//:dw",
        "@trampc_deps//:elf",
        "@trampc_deps//:fmt",
        "@trampc_deps//:z",
    ],
)

trampc_library(
    name = "unwind_entries",
    srcs = ["unwind_entries.cc"],
    hdrs = ["unwind_entries.h"],
    deps = ["@trampc_deps//:dw"],
)

trampc_library(
    name = "clang_departures",
    srcs = ["clang_departures.cc"],
    hdrs = ["clang_departures.h"],
    deps = [":signature"],
)

trampc_library(
    name = "microsoft",
    srcs = ["microsoft.cc"],
    hdrs = ["microsoft.h"],
    deps = [":signature"],
)

trampc_library(
    name = "c_type",
    srcs = [
        "c_type.cc",
        "classify.cc",
    ],
    hdrs = [
        "c_type.h",
        "classify.h",
    ],
    visibility = ["//visibility:private"],
    deps = [":signature"],
)

trampc_library(
    name = "prototype",
    srcs = [
        "c_declarators.cc",
        "c_parser.h",
        "c_records.cc",
        "c_specifiers.cc",
        "prototype.cc",
    ] + [
        name + extension
        for name in ["c_attributes", "c_constant", "c_names", "c_tokens"]
        for extension in [".cc", ".h"]
    ],
    hdrs = ["prototype.h"],
    deps = [
        ":c_type",
        ":signature",
        "//compiler/source",
    ],
)

trampc_library(
    name = "type_file",
    srcs = [
        "btf.cc",
        "dwarf.cc",
        "dwarf_open.cc",
        "dwarf_open.h",
        "type_file.cc",
    ] + [
        name + extension
        for name in ["debug_info", "debug_types", "die", "dwarf_entry", "dwarf_inlining", "dwarf_types", "hidden_reference"]
        for extension in [".cc", ".h"]
    ],
    hdrs = ["type_file.h"],
    deps = [
        ":c_type",
        ":signature",
        ":clang_departures",
        ":debug_file",
        ":symbols",
        "//compiler/source",
        "@trampc_deps//:bpf",
        "@trampc_deps//:dw",
        "@trampc_deps//:elf",
    ],
)

trampc_library(
    name = "header",
    srcs = [
        "header.cc",
        "header_names.cc",
        "header_names.h",
    ],
    hdrs = ["header.h"],
    deps = [
        ":signature",
        ":type_file",
        "//compiler/source",
        "@trampc_deps//:elf",
        "@trampc_deps//:fmt",
    ],
)
