load("//tools/bazel:cc.bzl", "trampc_library")

package(default_visibility = ["//visibility:public"])

trampc_library(
    name = "diagnostic",
    srcs = ["diagnostic_text.cc"],
    hdrs = ["diagnostic_text.h"],
    deps = [
        "//compiler/source",
        "@trampc_deps//:fmt",
    ],
)

trampc_library(
    name = "table",
    srcs = ["table.cc"],
    hdrs = ["table.h"],
    deps = ["//compiler/source"],
)

trampc_library(
    name = "layout",
    srcs = ["layout.cc"],
    hdrs = ["layout.h"],
    deps = [
        ":table",
        "//compiler/instantiate",
        "@trampc_deps//:fmt",
    ],
)

trampc_library(
    name = "json",
    srcs = ["json.cc"],
    hdrs = ["json.h"],
    deps = [
        ":layout",
        "//backend_x86:listing",
        "//compiler/instantiate:case_io",
        "@trampc_deps//:nlohmann",
    ],
)

trampc_library(
    name = "findings",
    srcs = ["findings.cc"],
    hdrs = ["findings.h"],
    deps = [
        ":diagnostic",
        ":json",
        ":layout",
        "//compiler/check",
        "@trampc_deps//:fmt",
        "@trampc_deps//:nlohmann",
    ],
)

trampc_library(
    name = "view",
    srcs = [
        "view_json.cc",
        "view_layout.cc",
    ],
    hdrs = [
        "view_json.h",
        "view_layout.h",
    ],
    deps = [
        ":json",
        ":table",
        "//compiler/access",
        "@trampc_deps//:fmt",
        "@trampc_deps//:nlohmann",
    ],
)
