load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools/bazel:cc.bzl", "trampc_binary", "trampc_library")
load("//tools/bazel:embed.bzl", "embedded_files")

package(default_visibility = ["//visibility:private"])

HOOKS_H = "include/trampc/hooks.h"

RUNTIME_H = "include/trampc/runtime.h"

exports_files(
    [
        HOOKS_H,
        RUNTIME_H,
    ],
    visibility = ["//visibility:public"],
)

# All that a hook needs.
cc_library(
    name = "hooks_header",
    hdrs = [HOOKS_H],
    includes = ["include"],
    visibility = ["//visibility:public"],
)

# The C API, linked into the program. libtrampc.so.0 is the same as a shared library.
trampc_library(
    name = "runtime",
    srcs = [
        "api.cc",
        "process.cc",
        "process.h",
    ],
    visibility = ["//visibility:public"],
    deps = [":core"],
    alwayslink = True,
)

trampc_binary(
    name = "libtrampc.so.0",
    srcs = [
        "handover.h",
        "hook_file.cc",
        "hook_file.h",
        "preload.cc",
    ],
    additional_linker_inputs = ["exports.lds"],
    linkopts = [
        "-Wl,--version-script=$(location exports.lds)",
        "-Wl,-soname,libtrampc.so.0",
        "-Wl,-Bsymbolic,-z,nodelete,-z,now,--as-needed",
    ],
    linkshared = True,
    visibility = ["//visibility:public"],
    deps = [":runtime"],
)

trampc_library(
    name = "launch",
    srcs = [
        "handover.h",
        "launch.cc",
    ],
    hdrs = ["launch.h"],
    visibility = ["//cli:__pkg__"],
    deps = [
        ":elf_file",
        ":embedded",
        "//compiler/source",
        "@trampc_deps//:fmt",
    ],
)

# The program carries the library and its headers, so that a copy of it works anywhere.
embedded_files(
    name = "embedded",
    srcs = [
        ":libtrampc.so.0",
        HOOKS_H,
        RUNTIME_H,
    ],
)

CORE = [
    "code_memory",
    "drain",
    "entry",
    "finder",
    "gdb_jit",
    "hook_effects",
    "image_store",
    "imports",
    "libc_prototypes",
    "module",
    "module_table",
    "perf_files",
    "runtime",
    "shape",
    "signatures",
    "site",
    "text_patch",
    "unwind_table",
]

trampc_library(
    name = "core",
    srcs = [name + ".cc" for name in CORE] + [
        "byte_writer.h",
        "compile_shape.cc",
    ],
    hdrs = [name + ".h" for name in CORE] + [
        "address.h",
        "failure.h",
    ],
    visibility = [
        "//bench:__subpackages__",
        "//tests/runtime:__pkg__",
    ],
    deps = [
        ":elf_file",
        ":guard",
        "//backend_x86:encoder",
        "//backend_x86:unwind",
        "//compiler/abi:prototype",
        "//compiler/abi:type_file",
        "//compiler/cases",
        "//compiler/source",
        "//specs:bundled",
        "@trampc_deps//:fmt",
        "@trampc_deps//:nlohmann",
        "@trampc_deps//:zydis",
    ],
)

trampc_library(
    name = "elf_file",
    srcs = ["elf_file.cc"],
    hdrs = ["elf_file.h"],
    deps = ["@trampc_deps//:elf"],
)

trampc_library(
    name = "guard",
    srcs = ["guard.cc"],
    hdrs = [
        "guard.h",
        "records.h",
        RUNTIME_H,
    ],
    # guard.cc says why.
    copts = [
        "-mgeneral-regs-only",
        "-fno-sanitize=all",
        "-fno-stack-protector",
    ],
    deps = [":hooks_header"],
)
