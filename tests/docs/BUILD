load("//tools/bazel:cc.bzl", "trampc_test")

trampc_test(
    name = "docs",
    srcs = ["docs_test.cc"],
    data = [
        "//:README.md",
        "//cli:trampc",
        "//docs:pages",
        "//examples:timed.tramp",
        "//examples/hooks",
        "//examples/profile:files",
        "//runtime:include/trampc/hooks.h",
        "//specs:files",
        "//tests/golden:captures",
    ],
    tags = ["no_sanitizers"],
)

trampc_test(
    name = "instructions",
    size = "small",
    srcs = ["instructions_test.cc"],
    data = [
        "//docs:pages",
        "//tools/editors",
    ],
    deps = ["//compiler/report:instruction_tables"],
)
