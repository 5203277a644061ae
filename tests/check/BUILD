load("//tools/bazel:cc.bzl", "trampc_test")

DEPS = [
    "//compiler/check",
    "//compiler/resolve",
    "//specs:bundled",
]

trampc_test(
    name = "check",
    size = "large",
    srcs = [
        "coverage_test.cc",
        "quirks_test.cc",
        "spec_text.h",
    ],
    tags = ["no_sanitizers"],  # Too slow there; the file tests run the checker under them.
    deps = DEPS,
)

trampc_test(
    name = "mutation",
    size = "large",
    srcs = [
        "mutation_test.cc",
        "spec_text.h",
        "trial.cc",
        "trial.h",
    ],
    tags = ["no_sanitizers"],  # Too slow there; the file tests run the checker under them.
    deps = DEPS,
)
