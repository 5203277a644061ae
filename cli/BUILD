load("//tools/bazel:cc.bzl", "trampc_binary", "trampc_library")

SHARED = [
    "case_source",
    "command",
    "header_source",
    "load_spec",
    "output",
    "signature_source",
]

trampc_library(
    name = "shared",
    srcs = [name + ".cc" for name in SHARED],
    hdrs = [name + ".h" for name in SHARED],
    visibility = [
        "//bench:__subpackages__",
        "//cli:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//compiler/abi:clang_departures",
        "//compiler/abi:header",
        "//compiler/abi:microsoft",
        "//compiler/abi:prototype",
        "//compiler/abi:type_file",
        "//compiler/cases",
        "//compiler/report:diagnostic",
        "//compiler/resolve",
        "//specs:bundled",
        "//specs:choose",
        "@trampc_deps//:cli",
        "@trampc_deps//:fmt",
        "@trampc_deps//:nlohmann",
    ],
)

trampc_library(
    name = "explanations",
    srcs = ["explanations.cc"],
    hdrs = ["explanations.h"],
    visibility = ["//cli:__subpackages__"],
    deps = ["//compiler/source"],
)

trampc_binary(
    name = "trampc",
    # Where an archive of trampc has its libraries. An old-style path also serves for theirs.
    linkopts = ["-Wl,--disable-new-dtags,-rpath,$$ORIGIN/../lib/trampc"],
    srcs = glob(
        ["*.cc"],
        exclude = [name + ".cc" for name in SHARED] + ["explanations.cc"],
    ) + [
        "binary_source.h",
        "case_check.h",
        "case_output.h",
        "commands.h",
        "depfile.h",
        "emitter_output.h",
        "libraries.h",
        "linkable_output.h",
        "linker_script.h",
        "progress.h",
        "shared_library.h",
        "staleness.h",
        "symbol_names.h",
        "view.h",
    ],
    visibility = ["//visibility:public"],
    deps = [
        "@trampc_deps//:quick_start",  # First, for the order of linking.
        ":explanations",
        ":shared",
        "//backend_x86:encoder",
        "//backend_x86:header",
        "//backend_x86:linkable",
        "//backend_x86:listing",
        "//backend_x86:view_header",
        "//backend_x86/emitter",
        "//backend_x86/interposer",
        "//capture",
        "//capture/guest",
        "//capture/sweep",
        "//cli/lsp",
        "//compiler/access:access_case",
        "//compiler/access:typed_offsets",
        "//compiler/audit:compare",
        "//compiler/audit:judge",
        "//compiler/audit:lift",
        "//compiler/check",
        "//compiler/diff:repository",
        "//compiler/report:audit",
        "//compiler/report:diff",
        "//compiler/report:findings",
        "//compiler/report:formulas",
        "//compiler/report:json",
        "//compiler/report:layout",
        "//compiler/report:pictures",
        "//compiler/report:table",
        "//compiler/report:view",
        "//runtime:launch",
        "//compiler/syntax:format",
    ],
)
