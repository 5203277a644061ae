load("//tools/bazel:cc.bzl", "trampc_library")

package(default_visibility = ["//compiler:after_instantiate"])

trampc_library(
    name = "instantiate",
    srcs = [
        "case.cc",
        "evaluator.cc",
        "frame.cc",
        "instantiate.cc",
        "names.cc",
        "placement.cc",
        "work_limit.cc",
    ],
    hdrs = [
        "case.h",
        "evaluator.h",
        "frame.h",
        "instance.h",
        "instantiate.h",
        "names.h",
        "placement.h",
        "work_limit.h",
    ],
    deps = [
        "//compiler/abi:signature",
        "//compiler/source",
        "//compiler/spec",
        "@trampc_deps//:fmt",
    ],
)

# Cases as users give them: a file of JSON, or --signature, --hooks and --set.
trampc_library(
    name = "case_io",
    srcs = [
        "case_file.cc",
        "case_json.cc",
        "case_options.cc",
        "json_quotes.h",
        "json_text.cc",
    ],
    hdrs = [
        "case_file.h",
        "case_json.h",
        "case_options.h",
    ],
    deps = [
        ":instantiate",
        "//compiler/abi:signature",
        "//compiler/source",
        "@trampc_deps//:fmt",
        "@trampc_deps//:nlohmann",
    ],
)
