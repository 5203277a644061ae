load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools/bazel:cc.bzl", "trampc_binary", "trampc_library")
load("//tools/bazel:embed.bzl", "embedded_files")

package(default_visibility = ["//visibility:private"])

HOOKS_H = "include/trampc/hooks.h"

RUNTIME_H = "include/trampc/runtime.h"

INSIDERS = [
    "//bench:__subpackages__",
    "//tests/runtime:__pkg__",
]

exports_files(
    [
        HOOKS_H,
        RUNTIME_H,
    ],
    visibility = ["//visibility:public"],
)

exports_files(
    ["tracer/log.h"],
    visibility = ["//tests/runtime:__pkg__"],
)

# All that a hook needs.
cc_library(
    name = "hooks_header",
    hdrs = [HOOKS_H],
    includes = ["include"],
    visibility = ["//visibility:public"],
)

# The front is all of the runtime that the program's loader sees. It needs only glibc, and its
# guard runs between a caller and its callee.
FRONT_COPTS = [
    # Not -mgeneral-regs-only, with which clang 14 rejects the standard headers.
    "-mno-mmx",
    "-mno-sse",
    "-fno-builtin",
    "-fno-exceptions",
    "-fno-sanitize=all",
    "-fno-stack-protector",
]

trampc_library(
    name = "front",
    srcs = [
        "front/api.cc",
        "front/call_records.cc",
        "front/call_records.h",
        "front/guard.cc",
        "front/guard.h",
        "front/lookups.cc",
        "front/lookups.h",
        "front/x87.cc",
        "front/x87.h",
    ],
    hdrs = ["front/start.h"],
    copts = FRONT_COPTS,
    visibility = INSIDERS,
    deps = [":base"],
    alwayslink = True,
)

# The C API, linked into the program. libtrampc.so.0 is the same as a shared library.
trampc_library(
    name = "runtime",
    srcs = ["front/load_engine.cc"],
    copts = FRONT_COPTS,
    visibility = ["//visibility:public"],
    deps = [
        ":embedded_engine",
        ":front",
    ],
    alwayslink = True,
)

trampc_binary(
    name = "libtrampc.so.0",
    srcs = ["front/preload.cc"],
    additional_linker_inputs = ["front/exports.lds"],
    copts = FRONT_COPTS,
    features = ["-supports_start_end_lib"],
    linkopts = [
        "-Wl,--version-script=$(location front/exports.lds)",
        "-Wl,-soname,libtrampc.so.0",
        "-Wl,-Bsymbolic,-z,nodelete,-z,now,--as-needed",
        "-fuse-ld=bfd",  # gold lists the thread-local guard among the dynamic symbols.
    ],
    linkshared = True,
    visibility = ["//visibility:public"],
    deps = [":runtime"],
)

embedded_files(
    name = "embedded_engine",
    srcs = [":engine.so"],
)

# The rest, which the front loads into a link namespace of its own.
trampc_binary(
    name = "engine.so",
    additional_linker_inputs = ["engine/exports.lds"],
    linkopts = [
        "-Wl,--version-script=$(location engine/exports.lds)",
        "-Wl,-z,now,--gc-sections,--strip-all",
    ],
    linkshared = True,
    visibility = ["//visibility:public"],
    deps = [
        "@trampc_deps//:self_contained",
        ":engine_entry",
    ],
)

trampc_library(
    name = "engine_entry",
    srcs = ["engine_entry.cc"],
    visibility = INSIDERS,
    deps = [
        ":run",
        "//compiler/isa:decode",
    ],
    alwayslink = True,
)

# Each folder may use only those before it.
[trampc_library(
    name = folder,
    srcs = glob([folder + "/*.cc"], allow_empty = True),
    hdrs = glob([folder + "/*.h"]) + ([RUNTIME_H] if folder == "base" else []),
    visibility = INSIDERS + (["//cli:__pkg__"] if folder == "find" else []),
    deps = deps,
) for folder, deps in {
    "base": [":hooks_header"],
    "modules": [
        ":base",
        "//compiler/abi:debug_file",
        "@trampc_deps//:elf",
    ],
    "survey": [
        ":modules",
        "//compiler/abi:signature",
        "//compiler/abi:unwind_entries",
        "//compiler/isa",
        "@trampc_deps//:dw",
        "@trampc_deps//:zydis",
    ],
    "patch": [":survey"],
    "find": [
        ":patch",
        "//compiler/abi:prototype",
        "//compiler/abi:symbols",
        "//compiler/abi:type_file",
    ],
    "code": [
        ":find",
        "//backend_x86:encoder",
        "//backend_x86:unwind",
        "//compiler/cases",
        "//specs:for_runtime",
        "@trampc_deps//:nlohmann",
        "@trampc_deps//:zydis",
    ],
    "engine": [":code"],
    "run": [":engine"],
}.items()]

trampc_library(
    name = "launch",
    srcs = glob(["launch/*.cc"]) + [
        "launch/cache.h",
        "launch/compile_hooks.h",
    ],
    hdrs = [
        "launch/headers.h",
        "launch/launch.h",
    ],
    visibility = ["//cli:__pkg__"],
    deps = [
        ":embedded",
        ":modules",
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

# The hook library of `trampc trace`. It knows only the public headers, and finds the API in the
# program. Its hooks use no vector register and call nothing, so trampolines need not save those.
trampc_binary(
    name = "tracer.so",
    srcs = glob(["tracer/*"]),
    copts = FRONT_COPTS + [
        "-fno-jump-tables",
        "-fomit-frame-pointer",
        "-fvisibility=hidden",
    ],
    features = ["-supports_start_end_lib"],
    linkopts = ["-Wl,-z,now,--as-needed,--strip-debug"],
    linkshared = True,
    deps = [":base"],
)

embedded_files(
    name = "embedded_tracer",
    srcs = [":tracer.so"],
)

trampc_library(
    name = "trace",
    srcs = glob(["trace/*.cc"]),
    hdrs = glob(["trace/*.h"]) + ["tracer/log.h"],
    visibility = ["//cli:__pkg__"],
    deps = [
        ":embedded_tracer",
        ":launch",
        "//compiler/abi:symbols",
        "@trampc_deps//:nlohmann",
    ],
)
