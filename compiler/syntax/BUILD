load("//tools/bazel:cc.bzl", "trampc_library")

trampc_library(
    name = "syntax",
    srcs = glob(["*.cc"]) + ["parse_tree.h"],
    hdrs = glob(
        ["*.h"],
        exclude = ["parse_tree.h"],
    ),
    visibility = [
        "//cli:__subpackages__",
        "//compiler/resolve:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//compiler/source",
        "//grammar",
        "@trampc_deps//:fmt",
        "@trampc_deps//:utf8cpp",
    ],
)
