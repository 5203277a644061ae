load("//tools/bazel:cc.bzl", "trampc_test")

exports_files(["refusals.tsv"])

filegroup(
    name = "captures",
    srcs = glob(["*.jsonl"]),
    visibility = [
        "//bench:__subpackages__",
        "//tests:__subpackages__",
    ],
)

trampc_test(
    name = "golden",
    size = "small",
    srcs = glob(["*.cc"]),
    data = [
        "refusals.tsv",
        ":captures",
        "//cli:trampc",
    ],
    deps = [
        "//specs:bundled",
        "//specs:choose",
        "@trampc_deps//:fmt",
    ],
)
