load("//tools/bazel:cc.bzl", "trampc_library")

package(default_visibility = ["//compiler:after_machine"])

trampc_library(
    name = "checks",
    hdrs = ["checks.h"],
)

trampc_library(
    name = "relocation",
    hdrs = ["relocation.h"],
)

# What a user of the machine sees. The other headers are private.
PUBLIC_HEADERS = [
    "annotations.h",
    "contract.h",
    "fault.h",
    "flags.h",
    "frame.h",
    "limits.h",
    "machine.h",
    "program.h",
    "single_step.h",
    "stack.h",
    "state.h",
    "sums.h",
    "trace.h",
    "value.h",
    "vectors.h",
]

trampc_library(
    name = "machine",
    srcs = glob(
        [
            "**/*.cc",
            "**/*.h",
        ],
        exclude = PUBLIC_HEADERS + [
            "checks.h",
            "relocation.h",
        ],
    ),
    hdrs = PUBLIC_HEADERS,
    deps = [
        ":checks",
        ":relocation",
        "//compiler/isa",
        "//compiler/isa:decode",
        "//compiler/source",
        "@trampc_deps//:fmt",
    ],
)
