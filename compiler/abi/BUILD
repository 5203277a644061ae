load("//tools/bazel:cc.bzl", "trampc_library")

package(default_visibility = ["//visibility:public"])

trampc_library(
    name = "signature",
    hdrs = ["signature.h"],
)

trampc_library(
    name = "c_type",
    srcs = [
        "c_type.cc",
        "classify.cc",
    ],
    hdrs = [
        "c_type.h",
        "classify.h",
        "compiler.h",
    ],
    visibility = ["//visibility:private"],
    deps = [":signature"],
)

trampc_library(
    name = "prototype",
    srcs = ["prototype.cc"] + [
        name + extension
        for name in ["c_attributes", "c_constant", "c_names", "c_tokens"]
        for extension in [".cc", ".h"]
    ],
    hdrs = ["prototype.h"],
    deps = [
        ":c_type",
        ":signature",
        "//compiler/source",
    ],
)
