load("//tools/bazel:cc.bzl", "trampc_binary", "trampc_library")

genrule(
    name = "linux_emitter",
    srcs = ["//cli:trampc"],
    outs = ["linux_emitter.h"],
    cmd = "$< emit linux-7.0 --format emitter -o $@",
)

# A library for each, so that none is compiled together with the loop that times it.
[trampc_library(
    name = name,
    srcs = [
        "by_hand.h",
        "trampoline.h",
        name + ".cc",
    ] + more,
    tags = ["manual"],
    deps = ["@trampc_deps//:xbyak"],
) for name, more in {
    "with_asmjit": [],
    "with_emitter": ["linux_emitter.h"],
    "with_xbyak": [],
}.items()]

trampc_binary(
    name = "generate",
    srcs = [
        "generate.cc",
        "trampoline.h",
    ],
    linkopts = ["-lasmjit"],
    tags = ["manual"],
    deps = [
        ":with_asmjit",
        ":with_emitter",
        ":with_xbyak",
        "//backend_x86:encoder",
        "//compiler/cases",
        "//specs:bundled",
        "@trampc_deps//:fmt",
        "@trampc_deps//:nlohmann",
    ],
)
