load("//tools/bazel:cc.bzl", "trampc_test")

trampc_test(
    name = "oracle",
    size = "large",
    linkstatic = True,
    srcs = [
        "all_cases.cc",
        "all_cases.h",
        "check_oracle_test.cc",
        "dice.h",
        "diff_oracle_test.cc",
        "hard_cases_test.cc",
        "mistakes.cc",
        "mistakes.h",
        "random_instructions.cc",
        "random_instructions.h",
        "random_spec.cc",
        "random_spec.h",
        "random_terms.cc",
        "random_terms.h",
        "trials.h",
        "verdicts.cc",
        "verdicts.h",
    ],
    deps = [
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
