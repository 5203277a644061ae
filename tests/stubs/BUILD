load("//tools/bazel:cc.bzl", "trampc_test")

trampc_test(
    name = "stubs",
    srcs = [
        "check_test.cc",
        "debian_test.cc",
        "planted.h",
        "run_test.cc",
        "//tests/lift:installed.h",
    ],
    data = glob([
        "debian/*",
        "programs/*",
    ]) + [
        "//cli:trampc",
        "//specs:files",
    ],
    deps = [
        "//compiler/source",
        "@trampc_deps//:fmt",
    ],
)

trampc_test(
    name = "differential",
    srcs = [
        "differential_test.cc",
        "//tests/abi:random_types.h",
        "//tests/userspace:random_calls.h",
    ],
    data = [
        "//cli:trampc",
        "//runtime:include/trampc/hooks.h",
        "//tests/userspace:programs",
    ],
    tags = ["no_sanitizers"],
    deps = [
        "//compiler/abi:clang_departures",
        "//compiler/abi:microsoft",
        "//compiler/abi:prototype",
        "@trampc_deps//:fmt",
    ],
)
