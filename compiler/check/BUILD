load("//tools/bazel:cc.bzl", "trampc_library")

trampc_library(
    name = "check",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    linkopts = ["-pthread"],
    visibility = ["//compiler:after_check"],
    deps = [
        "//backend_x86:encoder",
        "//compiler/abi:prototype",
        "//compiler/access",
        "//compiler/access:typed_offsets",
        "//compiler/cases",
        "//compiler/instantiate",
        "@trampc_deps//:fmt",
        "@trampc_deps//:nlohmann",
    ],
)
