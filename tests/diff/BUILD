load("//tools/bazel:cc.bzl", "trampc_test")
load("//tools/bazel:diff_test.bzl", "trampoline_diff_test")

trampc_test(
    name = "diff_test",
    timeout = "eternal",
    srcs = [
        "command_test.cc",
        "page_test.cc",
        "reports.h",
    ],
    data = [
        "page_driver.html",
        "toy.tramp",
        ":unaccepted_break",
        "//cli:trampc",
        "//docs:frame.svg",
        "//docs:guide/diff.md",
        "//docs:reference/pictures.md",
        "//examples/diff:accepted.txt",
        "//examples/diff:baseline/probe.tramp",
        "//examples/diff:probe.tramp",
    ],
    deps = ["@trampc_deps//:nlohmann"],
)

trampc_test(
    name = "rules_test",
    timeout = "long",
    srcs = [
        "against_test.cc",
        "rules_test.cc",
    ],
    data = [
        "around.tramp",
        "entry_time.tramp",
        "toy.tramp",
        "//cli:trampc",
    ],
    deps = ["@trampc_deps//:nlohmann"],
)

trampc_test(
    name = "mutation_test",
    timeout = "eternal",
    srcs = [
        "history_test.cc",
        "mutation_test.cc",
        "reports.h",
        "witnesses.h",
    ],
    data = ["toy.tramp"],
    deps = [
        "//backend_x86:encoder",
        "//compiler/cases",
        "//compiler/diff",
        "//compiler/report:diff",
        "//compiler/report:json",
        "//compiler/resolve",
        "//specs:bundled",
        "@trampc_deps//:nlohmann",
    ],
)

# diff_test runs this, and expects it to fail.
trampoline_diff_test(
    name = "unaccepted_break",
    baseline = "//examples/diff:baseline/probe.tramp",
    spec = "//examples/diff:probe.tramp",
    tags = ["manual"],
)

test_suite(
    name = "example",
    tests = ["//examples/diff:probe_test"],
)
