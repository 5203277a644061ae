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

OF_RUNTIME = ["userspace/%s.tramp" % name for name in ["runtime", "raw-entry", "raw-call", "raw-exit", "slide"]]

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

# The files that each library embeds: all whose text it holds, those listed, and those unlisted. The
# runtime copies itself as it starts, so it carries only its own specs.
EMBEDDED = {
    "bundled": (glob(["**/*.tramp"]), LISTED, UNLISTED),
    "for_runtime": (glob(["prelude/*.tramp", "userspace/*.tramp"]), [], OF_RUNTIME),
}

# As one of `tools`, :embed would have the whole front end compiled a second time.
[genrule(
    name = name + "_data",
    srcs = [
        ":embed",
        ":files",
        "prelude/sysv.tramp",
    ],
    outs = [name + "_data.cc"],
    # From the root of the checkout, which is not the workspace's when another depends on this one.
    cmd = ("(embed=$$PWD/$(location :embed); cd $$(dirname $(location prelude/sysv.tramp))/../..; " +
           "$$embed {} --listed {} --unlisted {}) > $@").format(
        " ".join(["specs/" + file for file in texts]),
        " ".join(["specs/" + file for file in listed]),
        " ".join(["specs/" + file for file in unlisted]),
    ),
    visibility = ["//visibility:private"],
) for name, (texts, listed, unlisted) in EMBEDDED.items()]

[trampc_library(
    name = name,
    srcs = [
        "bundled.cc",
        name + "_data",
    ],
    hdrs = ["bundled.h"],
    deps = ["//compiler/spec"],
) for name in EMBEDDED]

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
