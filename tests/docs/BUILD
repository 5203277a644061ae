load("//tools/bazel:cc.bzl", "trampc_test")

trampc_test(
    name = "docs",
    size = "small",
    srcs = ["docs_test.cc"],
    data = [
        "//:README.md",
        "//cli:trampc",
        "//docs:pages",
        "//examples:timed.tramp",
        "//specs:files",
        "//tests/golden:captures",
    ],
)
