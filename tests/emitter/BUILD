load("//tools/bazel:cc.bzl", "trampc_library", "trampc_test")

trampc_library(
    name = "agreement",
    testonly = True,
    srcs = ["agreement.cc"],
    hdrs = ["agreement.h"],
    deps = [
        "//backend_x86:encoder",
        "//backend_x86:listing",
        "//backend_x86/emitter",
        "//compiler/cases",
        "//compiler/check/search",
        "//compiler/resolve",
        "//specs:bundled",
        "//tests/support",
        "@trampc_deps//:fmt",
        "@trampc_deps//:nlohmann",
    ],
)

trampc_test(
    name = "emitter",
    size = "large",
    srcs = [
        "agreement_test.cc",
        "command_test.cc",
    ],
    data = glob([
        "programs/*",
        "specs/*",
    ]) + [
        "//cli:trampc",
        "//tests/golden:captures",
        "//tests/golden:refusals.tsv",
    ],
    deps = [
        ":agreement",
        "//specs:bundled",
        "//tests/prove:random_specs",
    ],
)
