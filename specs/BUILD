load("//tools/bazel:cc.bzl", "trampc_binary", "trampc_library")

package(default_visibility = ["//compiler:after_specs"])

# What `trampc specs` lists. The other files are only imported.
LISTED = glob([
    "linux/linux-*.tramp",
    "perf_event/perf-event-*.tramp",
    "stubs/stub-*.tramp",
    "userspace/userspace.tramp",
])

# Resolved and embedded too: the contracts of `audit`, and those for trampc's own use.
UNLISTED = glob([
    "contracts/*.tramp",
    "userspace/interposer.tramp",
    "userspace/next-definition.tramp",
    "userspace/runtime.tramp",
])

filegroup(
    name = "files",
    srcs = glob(["**/*.tramp"]),
)

trampc_binary(
    name = "embed",
    srcs = ["embed.cc"],
    visibility = ["//visibility:private"],
    deps = [
        "//compiler/report:diagnostic",
        "//compiler/resolve",
        "@trampc_deps//:fmt",
    ],
)

# As one of `tools`, :embed would have the whole front end compiled a second time.
genrule(
    name = "embedded",
    srcs = [
        ":embed",
        ":files",
        "prelude/sysv.tramp",
    ],
    outs = ["embedded.cc"],
    # From the root of the checkout, which is not the workspace's when another depends on this one.
    cmd = ("(embed=$$PWD/$(location :embed); cd $$(dirname $(location prelude/sysv.tramp))/../..; " +
           "$$embed {} --listed {} --unlisted {}) > $@").format(
        " ".join(["specs/" + file for file in glob(["**/*.tramp"])]),
        " ".join(["specs/" + file for file in LISTED]),
        " ".join(["specs/" + file for file in UNLISTED]),
    ),
    visibility = ["//visibility:private"],
)

trampc_library(
    name = "bundled",
    srcs = [
        "bundled.cc",
        ":embedded",
    ],
    hdrs = ["bundled.h"],
    deps = ["//compiler/spec"],
)

trampc_library(
    name = "choose",
    srcs = ["choose.cc"],
    hdrs = ["choose.h"],
    deps = [
        ":bundled",
        "//compiler/source",
        "@trampc_deps//:fmt",
    ],
)
