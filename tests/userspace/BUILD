load("//tools/bazel:cc.bzl", "trampc_test")

exports_files(["random_calls.h"])

filegroup(
    name = "programs",
    srcs = glob(["programs/*"]),
    visibility = ["//tests:__subpackages__"],
)

PROGRAMS = glob(["programs/*"]) + [
    "//cli:trampc",
    "//runtime:include/trampc/hooks.h",
]

trampc_test(
    name = "differential_test",
    tags = ["no_sanitizers"],
    srcs = [
        "differential_test.cc",
        "random_calls.h",
        "//tests/abi:random_types.h",
    ],
    data = PROGRAMS,
    deps = [
        "//compiler/abi:prototype",
        "//compiler/abi:clang_departures",
        "@trampc_deps//:fmt",
    ],
)

trampc_test(
    name = "emit_test",
    timeout = "long",
    tags = ["no_sanitizers"],
    srcs = ["emit_test.cc"],
    data = PROGRAMS + ["//specs:files"],
)

trampc_test(
    name = "examples_test",
    tags = ["no_sanitizers"],
    srcs = ["examples_test.cc"],
    data = [
        "//cli:trampc",
        "//examples/audit:BUILD",
        "//examples/audit:CMakeLists.txt",
        "//examples/audit:count.S",
        "//examples/profile:files",
        "//examples/wrap:files",
        "//runtime:include/trampc/hooks.h",
        "//tools/bazel:audit_test.bzl",
        "//tools/bazel:deps.bzl",
        "//tools/bazel:emitter.bzl",
        "//tools/bazel:offline.bzl",
        "//tools/bazel:shell.bzl",
        "//tools/bazel:trampoline.bzl",
        "//tools/bazel:workspace.bazelrc",
        "//tools/cmake",
    ],
)

trampc_test(
    name = "libraries_test",
    timeout = "long",
    srcs = [
        "header_test.cc",
        "interposer_test.cc",
        "wrappers_test.cc",
    ],
    data = PROGRAMS + ["//examples/profile:files"],
    tags = ["no_sanitizers"],
    deps = ["@trampc_deps//:fmt"],
)
