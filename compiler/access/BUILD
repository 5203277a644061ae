load("//tools/bazel:cc.bzl", "trampc_library")

package(default_visibility = ["//compiler:after_access"])

trampc_library(
    name = "access",
    srcs = [
        "accessors.cc",
        "bpf.cc",
        "flat_view.cc",
        "route.cc",
    ],
    hdrs = [
        "accessors.h",
        "bpf.h",
        "flat_view.h",
        "route.h",
    ],
    deps = [
        "//compiler/instantiate",
        "@trampc_deps//:fmt",
    ],
)

trampc_library(
    name = "access_case",
    srcs = ["access_case.cc"],
    hdrs = ["access_case.h"],
    deps = [
        ":access",
        "//compiler/cases",
        "@trampc_deps//:fmt",
        "@trampc_deps//:nlohmann",
    ],
)

trampc_library(
    name = "typed_offsets",
    srcs = ["typed_offsets.cc"],
    hdrs = ["typed_offsets.h"],
    deps = [
        "//compiler/abi:type_file",
        "//compiler/spec",
        "@trampc_deps//:fmt",
    ],
)
