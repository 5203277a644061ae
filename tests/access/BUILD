load("//tools/bazel:cc.bzl", "trampc_test")

trampc_test(
    name = "access",
    srcs = [
        "access_test.cc",
        "random_views_test.cc",
    ],
    data = glob([
        "*.c",
        "*.jsonl",
    ]) + ["//cli:trampc"],
    deps = [
        "//compiler/source",
        "@trampc_deps//:fmt",
        "@trampc_deps//:nlohmann",
    ],
)
