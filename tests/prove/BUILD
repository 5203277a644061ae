load("//tools/bazel:cc.bzl", "trampc_library", "trampc_test")

trampc_library(
    name = "random_specs",
    testonly = True,
    srcs = [
        "random_instructions.cc",
        "random_instructions.h",
        "random_spec.cc",
        "random_terms.cc",
        "random_terms.h",
    ],
    hdrs = [
        "dice.h",
        "random_spec.h",
    ],
    copts = ["-O0"],
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//compiler/abi:signature",
        "//compiler/check/search",
        "@trampc_deps//:fmt",
    ],
)

trampc_test(
    name = "oracle",
    size = "large",
    linkstatic = True,
    srcs = [
        "all_cases.cc",
        "all_cases.h",
        "check_oracle_test.cc",
        "diff_oracle_test.cc",
        "hard_cases_test.cc",
        "mistakes.cc",
        "mistakes.h",
        "trials.h",
        "verdicts.cc",
        "verdicts.h",
    ],
    deps = [
        ":random_specs",
        "//compiler/cases",
        "//compiler/check",
        "//compiler/check/prove",
        "//compiler/diff",
        "//compiler/resolve",
        "@trampc_deps//:fmt",
        "@trampc_deps//:nlohmann",
    ],
)

trampc_test(
    name = "terms",
    srcs = [
        "bands_test.cc",
        "dice.h",
        "number_test.cc",
        "signature_test.cc",
    ],
    deps = [
        "//backend_x86:encoder",
        "//compiler/cases",
        "//compiler/check/prove/code",
        "//compiler/check/search",
        "//compiler/resolve",
    ],
)
