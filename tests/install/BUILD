load("//tools/bazel:cc.bzl", "trampc_test")

trampc_test(
    name = "install",
    srcs = ["install_test.cc"],
    data = [
        "use_commands",
        "use_installed",
        "//:MODULE.bazel",
        "//tools/install",
    ],
    tags = ["no_sanitizers"],
)
