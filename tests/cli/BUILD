load("//tools/bazel:cc.bzl", "trampc_test")

trampc_test(
    name = "cli",
    size = "small",
    srcs = glob(["*.cc"]),
    data = [
        "//:setup",
        "//:trampc",
        "//cli:trampc",
        "//specs:files",
        "//tests/golden:captures",
        "//tools/bazel:run",
    ],
)
