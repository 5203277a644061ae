load("//tools/bazel:cc.bzl", "trampc_test")

trampc_test(
    name = "frozen",
    srcs = ["frozen_test.cc"],
    data = glob(["*/**"]) + [
        "//cli:trampc",
        "//runtime:include/trampc/hooks.h",
        "//runtime:libtrampc.so.0",
    ],
    tags = ["no_sanitizers"],
    deps = ["@trampc_deps//:nlohmann"],
)
