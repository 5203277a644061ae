load("//tools/bazel:cc.bzl", "trampc_binary")

trampc_binary(
    name = "count",
    srcs = ["count.cc"],
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//backend_x86:encoder",
        "//cli:shared",
        "//compiler/abi:type_file",
        "//compiler/cases",
        "@trampc_deps//:fmt",
        "@trampc_deps//:nlohmann",
    ],
)
