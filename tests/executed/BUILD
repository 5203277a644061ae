load("//tools/bazel:cc.bzl", "trampc_test")

trampc_test(
    name = "executed",
    size = "small",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    # The kernel keeps its stack aligned to 8 bytes, and so do its trampolines.
    copts = ["-mstackrealign"],
    data = [
        "//cli:trampc",
        "//examples:timed.tramp",
    ],
    deps = [
        "//compiler/spec",
        "@trampc_deps//:fmt",
    ],
)
