load("//tools/bazel:cc.bzl", "trampc_library")

trampc_library(
    name = "resolve",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = ["resolve.h"],
    ),
    hdrs = ["resolve.h"],
    visibility = [
        "//bench:__pkg__",
        "//cli:__subpackages__",
        "//compiler/diff:__pkg__",
        "//specs:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//compiler/source",
        "//compiler/spec",
        "//compiler/syntax",
        "@trampc_deps//:fmt",
    ],
)
