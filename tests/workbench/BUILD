load("//tools/bazel:cc.bzl", "trampc_test")

trampc_test(
    name = "workbench",
    srcs = glob(["*.cc"]),
    data = [
        "neovim.lua",
        "//cli:trampc",
        "//specs:files",
        "//tests/golden:captures",
        "//tools/editors",
    ],
    deps = [
        "//compiler/spec",
        "//compiler/syntax:format",
        "@trampc_deps//:fmt",
        "@trampc_deps//:nlohmann",
    ],
)
