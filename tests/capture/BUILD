load("//tools/bazel:cc.bzl", "trampc_test")

trampc_test(
    name = "capture_test",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    data = [
        "kernel_cases.jsonl",
        "//cli:trampc",
    ],
    deps = [
        "//tools/capture",
        "@trampc_deps//:bpf",
        "@trampc_deps//:fmt",
        "@trampc_deps//:nlohmann",
    ],
)
