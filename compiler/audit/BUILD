load("//tools/bazel:cc.bzl", "trampc_library")

package(default_visibility = ["//compiler:after_audit"])

trampc_library(
    name = "binary",
    srcs = glob(["binary/*.cc"]),
    hdrs = glob(["binary/*.h"]),
    deps = [
        "//backend_x86:listing",
        "//compiler/abi:unwind_entries",
        "@trampc_deps//:dw",
        "@trampc_deps//:elf",
        "@trampc_deps//:fmt",
    ],
)

trampc_library(
    name = "compare",
    srcs = glob(["compare/*.cc"]),
    hdrs = glob(["compare/*.h"]),
    deps = [
        ":binary",
        "//compiler/cases",
        "@trampc_deps//:fmt",
        "@trampc_deps//:nlohmann",
    ],
)

JUDGE_HEADERS = [
    "judge/audit.h",
    "judge/auditor.h",
    "judge/kinds.h",
]

trampc_library(
    name = "judge",
    srcs = glob(
        [
            "judge/*.cc",
            "judge/*.h",
        ],
        exclude = JUDGE_HEADERS,
    ),
    hdrs = JUDGE_HEADERS,
    deps = [
        ":binary",
        "//compiler/check",
        "//compiler/machine",
        "@trampc_deps//:fmt",
    ],
)

trampc_library(
    name = "lift",
    srcs = glob(
        [
            "lift/*.cc",
            "lift/*.h",
        ],
        exclude = ["lift/lift.h"],
    ),
    hdrs = ["lift/lift.h"],
    deps = [
        ":binary",
        "//compiler/isa:decode",
        "@trampc_deps//:fmt",
        "@trampc_deps//:utf8cpp",
    ],
)
