load("//tools/bazel:cc.bzl", "trampc_library")

trampc_library(
    name = "check",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//compiler:after_check"],
    deps = [
        "//backend_x86:encoder",
        "//backend_x86:program",
        "//compiler/abi:prototype",
        "//compiler/access",
        "//compiler/access:typed_offsets",
        "//compiler/cases",
        "//compiler/check/prove",
        "//compiler/check/prove:effort",
        "//compiler/check/search",
        "//compiler/instantiate",
        "//compiler/isa:decode",
        "//compiler/machine",
        "@trampc_deps//:fmt",
        "@trampc_deps//:nlohmann",
    ],
)
