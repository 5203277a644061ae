load("//tools/bazel:cc.bzl", "trampc_test")

trampc_test(
    name = "prototype_test",
    size = "small",
    srcs = [
        "compilers_test.cc",
        "describe.h",
        "prototype_test.cc",
        "random_types.h",
    ],
    deps = ["//compiler/abi:prototype"],
)
