load("//tools/bazel:cc.bzl", "trampc_binary")

trampc_binary(
    name = "generate",
    srcs = [
        "by_hand.cc",
        "by_hand.h",
        "generate.cc",
    ],
    deps = [
        "//backend_x86:encoder",
        "//compiler/cases",
        "//specs:bundled",
        "@trampc_deps//:fmt",
        "@trampc_deps//:nlohmann",
        "@trampc_deps//:xbyak",
    ],
)
