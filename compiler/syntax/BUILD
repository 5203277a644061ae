load("//tools/bazel:cc.bzl", "trampc_library")

DEPS = [
    "//compiler/source",
    "//grammar",
    "@trampc_deps//:fmt",
    "@trampc_deps//:utf8cpp",
]

trampc_library(
    name = "syntax",
    srcs = [
        "parse.cc",
        "parse_tree.cc",
        "parse_tree.h",
    ],
    hdrs = [
        "parse.h",
        "tree.h",
    ],
    visibility = [
        "//cli:__subpackages__",
        "//compiler/resolve:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = DEPS,
)

trampc_library(
    name = "format",
    srcs = [
        "format.cc",
        "page.cc",
        "page.h",
        "parse_tree.h",
    ],
    hdrs = ["format.h"],
    visibility = [
        "//cli:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = DEPS + [":syntax"],
)
