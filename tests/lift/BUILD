load("//tools/bazel:cc.bzl", "trampc_test")

exports_files([
    "assembly.h",
    "installed.h",
])

trampc_test(
    name = "lift",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    data = ["//cli:trampc"],
    deps = [
        "//compiler/audit:compare",
        "@trampc_deps//:fmt",
        "@trampc_deps//:nlohmann",
    ],
)
