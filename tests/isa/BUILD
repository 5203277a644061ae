load("//tools/bazel:cc.bzl", "trampc_library", "trampc_test")

trampc_library(
    name = "samples",
    testonly = True,
    srcs = [
        "shapes.cc",
        "zydis_encoder.cc",
    ],
    hdrs = [
        "random.h",
        "shapes.h",
        "zydis_encoder.h",
    ],
    visibility = ["//tests/machine:__pkg__"],
    deps = [
        "//compiler/isa",
        "//compiler/isa:decode",
        "//compiler/source",
        "@trampc_deps//:fmt",
        "@trampc_deps//:zydis",
    ],
)

trampc_test(
    name = "zydis",
    size = "small",
    srcs = [
        "decode_test.cc",
        "footprint_test.cc",
        "operand_text.h",
        "table_test.cc",
    ],
    deps = [":samples"],
)
