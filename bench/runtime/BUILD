load("//tools/bazel:cc.bzl", "trampc_binary")

# bench/runtime/run builds the rest itself, since XRay needs clang.
trampc_binary(
    name = "generate",
    srcs = [
        "generate.cc",
        "timing.h",
    ],
    linkopts = ["-lasmjit"],
    tags = ["manual"],
    deps = [
        "//compiler/abi:prototype",
        "//runtime:code",
    ],
)
