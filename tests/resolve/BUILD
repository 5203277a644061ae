load("//tools/bazel:cc.bzl", "trampc_test")

trampc_test(
    name = "resolve",
    size = "small",
    srcs = ["statements_test.cc"],
    deps = ["//compiler/resolve"],
)
