load("//tools/bazel:cc.bzl", "trampc_test")

trampc_test(
    name = "contracts",
    srcs = glob(["*.cc"]),
    data = ["//cli:trampc"],
    deps = [
        "//compiler/isa",
        "//compiler/resolve",
        "//specs:bundled",
        "@trampc_deps//:fmt",
    ],
)
