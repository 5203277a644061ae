load("//tools/bazel:cc.bzl", "trampc_library")

package(default_visibility = [
    "//cli:__subpackages__",
    "//compiler/report:__pkg__",
    "//tests:__subpackages__",
])

REPOSITORY = [
    "git",
    "repository",
]

PUBLIC = [
    "diff.h",
    "review.h",
]

trampc_library(
    name = "diff",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = PUBLIC + [name + ".*" for name in REPOSITORY],
    ),
    hdrs = PUBLIC,
    deps = [
        "//backend_x86:listing",
        "//compiler/cases",
        "//compiler/check",
        "//compiler/check/prove:effort",
        "//compiler/check/search",
        "//compiler/diff/prove",
        "@trampc_deps//:fmt",
        "@trampc_deps//:nlohmann",
    ],
)

# `diff --against`, which needs git and the parser.
trampc_library(
    name = "repository",
    srcs = [name + ".cc" for name in REPOSITORY],
    hdrs = [name + ".h" for name in REPOSITORY],
    deps = [
        ":diff",
        "//compiler/resolve",
        "@trampc_deps//:fmt",
    ],
)
