load("//tools/bazel:cc.bzl", "trampc_library")
load("//tools/bazel:embed.bzl", "embedded_files")

PUBLIC = [
    "emitter.h",
    "test_program.h",
]

trampc_library(
    name = "emitter",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = PUBLIC,
    ),
    hdrs = PUBLIC,
    visibility = ["//compiler:after_backend_x86"],
    deps = [
        ":c_sources",
        "//backend_x86:encoder",
        "@trampc_deps//:fmt",
    ],
)

embedded_files(
    name = "c_sources",
    srcs = [
        "interface.inc",
        "support.inc",
        "test_main.inc",
    ],
)
