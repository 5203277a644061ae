load("//tools/bazel:cc.bzl", "trampc_library")

PUBLIC = [
    "declarations.h",
    "resolve.h",
]

trampc_library(
    name = "resolve",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = PUBLIC,
    ),
    hdrs = PUBLIC,
    visibility = [
        "//bench:__pkg__",
        "//cli:__subpackages__",
        "//compiler/diff:__pkg__",
        "//compiler/report:__pkg__",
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
