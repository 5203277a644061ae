load("//tools/bazel:cc.bzl", "trampc_test")

exports_files([
    "stand_ins.cc",
    "stand_ins.h",
])

DEPS = [
    "//compiler/check",
    "//compiler/resolve",
    "//specs:bundled",
]

trampc_test(
    name = "check",
    size = "large",
    timeout = "eternal",
    srcs = [
        "coverage_test.cc",
        "spec_text.h",
        "warnings_test.cc",
    ],
    deps = DEPS,
)

trampc_test(
    name = "quirks",
    size = "large",
    srcs = [
        "quirks_test.cc",
        "spec_text.h",
    ],
    deps = DEPS,
)

trampc_test(
    name = "machine",
    srcs = [
        "faults_test.cc",
        "machine_test.cc",
        "spec_text.h",
    ],
    data = ["//cli:trampc"] + glob(["faults/**"]),
    deps = DEPS + [
        "//compiler/abi:prototype",
        "//compiler/cases",
    ],
)

trampc_test(
    name = "mutation",
    size = "large",
    timeout = "eternal",
    srcs = [
        "mutation_test.cc",
        "spec_text.h",
        "stand_ins.cc",
        "stand_ins.h",
        "trial.cc",
        "trial.h",
    ],
    deps = DEPS,
)

trampc_test(
    name = "search",
    srcs = [
        "search_test.cc",
        "spec_text.h",
    ],
    deps = DEPS + [
        "//compiler/cases",
        "//compiler/check/search",
        "@trampc_deps//:nlohmann",
    ],
)

trampc_test(
    name = "witness",
    srcs = ["witness_test.cc"],
    data = [
        "//cli:trampc",
        "//tests/golden:captures",
    ],
    deps = [
        "//compiler/spec",
        "@trampc_deps//:fmt",
        "@trampc_deps//:nlohmann",
    ],
)
