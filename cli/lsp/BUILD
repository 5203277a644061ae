load("//tools/bazel:cc.bzl", "trampc_library")

trampc_library(
    name = "lsp",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = ["server.h"],
    ),
    hdrs = ["server.h"],
    visibility = ["//cli:__pkg__"],
    deps = [
        "//cli:explanations",
        "//cli:shared",
        "//compiler/check",
        "//compiler/report:findings",
        "//compiler/report:formulas",
        "//compiler/report:instruction_tables",
        "//compiler/resolve",
        "//compiler/syntax",
        "//compiler/syntax:format",
        "//specs:bundled",
        "@trampc_deps//:fmt",
        "@trampc_deps//:nlohmann",
    ],
)
