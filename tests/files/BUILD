load("//tools/bazel:cc.bzl", "trampc_test")
load(":sources.bzl", "sources_of")

sources_of(
    name = "sources",
    target = "//cli:trampc",
)

trampc_test(
    name = "files",
    srcs = ["files_test.cc"],
    data = glob(
        ["**"],
        exclude = ["*.cc"],
    ) + [
        ":sources",
        "//cli:trampc",
        "//specs:files",
    ],
)
