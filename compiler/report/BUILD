load("//tools/bazel:cc.bzl", "trampc_library")

package(default_visibility = ["//compiler:after_report"])

trampc_library(
    name = "diagnostic",
    # The tool that embeds the bundled specs prints their errors.
    visibility = [
        "//compiler:after_report",
        "//specs:__pkg__",
    ],
    srcs = ["diagnostic_text.cc"],
    hdrs = ["diagnostic_text.h"],
    deps = [
        "//compiler/source",
        "@trampc_deps//:fmt",
    ],
)

trampc_library(
    name = "table",
    srcs = ["table.cc"],
    hdrs = ["table.h"],
    deps = ["//compiler/source"],
)

trampc_library(
    name = "layout",
    srcs = ["layout.cc"],
    hdrs = ["layout.h"],
    deps = [
        ":table",
        "//compiler/instantiate",
        "@trampc_deps//:fmt",
    ],
)

trampc_library(
    name = "json",
    srcs = ["json.cc"],
    hdrs = ["json.h"],
    deps = [
        ":layout",
        "//backend_x86:listing",
        "//compiler/cases",
        "@trampc_deps//:nlohmann",
    ],
)

trampc_library(
    name = "findings",
    srcs = ["findings.cc"],
    hdrs = ["findings.h"],
    deps = [
        ":diagnostic",
        ":json",
        ":layout",
        "//compiler/check",
        "@trampc_deps//:fmt",
        "@trampc_deps//:nlohmann",
    ],
)

trampc_library(
    name = "audit",
    srcs = [
        "audit_json.cc",
        "audit_text.cc",
    ],
    hdrs = ["audit_report.h"],
    deps = [
        ":diagnostic",
        ":json",
        ":table",
        "//compiler/audit:judge",
        "@trampc_deps//:fmt",
        "@trampc_deps//:nlohmann",
    ],
)

trampc_library(
    name = "view",
    srcs = [
        "view_json.cc",
        "view_layout.cc",
    ],
    hdrs = [
        "view_json.h",
        "view_layout.h",
    ],
    deps = [
        ":json",
        ":table",
        "//compiler/access",
        "@trampc_deps//:fmt",
        "@trampc_deps//:nlohmann",
    ],
)

trampc_library(
    name = "pictures",
    srcs = [
        "frame_comment.cc",
        "frame_rows.cc",
        "frame_rows.h",
        "frame_svg.cc",
        "markup.cc",
    ],
    hdrs = [
        "frame_comment.h",
        "frame_svg.h",
        "markup.h",
    ],
    deps = [
        ":layout",
        ":table",
        "@trampc_deps//:fmt",
    ],
)

trampc_library(
    name = "diff",
    srcs = [
        "diff_github.cc",
        "diff_html.cc",
        "diff_json.cc",
        "diff_markdown.cc",
        "diff_places.cc",
        "diff_places.h",
        "diff_text.cc",
        "diff_words.cc",
        "diff_words.h",
    ],
    hdrs = ["diff_report.h"],
    deps = [
        ":json",
        ":pictures",
        "//compiler/diff",
        "@trampc_deps//:fmt",
        "@trampc_deps//:nlohmann",
    ],
)

trampc_library(
    name = "instruction_tables",
    srcs = ["instruction_tables.cc"],
    hdrs = ["instruction_tables.h"],
    deps = [
        "//compiler/spec",
        "@trampc_deps//:fmt",
    ],
)

trampc_library(
    name = "formulas",
    srcs = [
        "general_frame.cc",
        "slot_formula.cc",
        "term_text.cc",
        "term_text.h",
    ],
    hdrs = [
        "general_frame.h",
        "slot_formula.h",
    ],
    deps = [
        ":table",
        "//compiler/resolve",
        "@trampc_deps//:fmt",
    ],
)
