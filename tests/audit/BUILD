load("//tools/bazel:cc.bzl", "trampc_test")

trampc_test(
    name = "audit",
    srcs = [
        "audits.h",
        "captures_test.cc",
        "debian_test.cc",
        "hex_test.cc",
        "stubs_test.cc",
        "unwind_test.cc",
        "//tests/lift:assembly.h",
        "//tests/lift:installed.h",
    ],
    data = glob(["programs/*"]) + [
        "//cli:trampc",
        "//specs:files",
        "//tests/golden:captures",
    ],
    deps = [
        "//compiler/source",
        "@trampc_deps//:fmt",
        "@trampc_deps//:nlohmann",
    ],
)

test_suite(
    name = "example",
    tests = ["//examples/audit:count_test"],
)

trampc_test(
    name = "damage",
    srcs = [
        "damage_test.cc",
        "replay.cc",
        "replay.h",
        "//tests/check:stand_ins.cc",
        "//tests/check:stand_ins.h",
    ],
    data = ["//tests/golden:captures"],
    deps = [
        "//backend_x86:listing",
        "//compiler/audit:judge",
        "//compiler/cases",
        "//specs:choose",
        "@trampc_deps//:fmt",
        "@trampc_deps//:nlohmann",
    ],
)
