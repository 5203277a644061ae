load("//tools/bazel:cc.bzl", "trampc_library")

# Cases as users give them: a file of JSON, or --signature, --hooks and --set.
trampc_library(
    name = "cases",
    srcs = glob(["*.cc"]) + ["json_quotes.h"],
    hdrs = [
        "case_file.h",
        "case_json.h",
        "case_options.h",
    ],
    visibility = ["//compiler:after_cases"],
    deps = [
        "//compiler/abi:signature",
        "//compiler/instantiate",
        "//compiler/source",
        "@trampc_deps//:fmt",
        "@trampc_deps//:nlohmann",
    ],
)
