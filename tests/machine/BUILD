load("//tools/bazel:cc.bzl", "trampc_library", "trampc_test")

trampc_library(
    name = "processor",
    testonly = True,
    srcs = [
        "processor.cc",
        "runnable.cc",
    ],
    hdrs = [
        "processor.h",
        "runnable.h",
    ],
    deps = ["//tests/isa:samples"],
)

trampc_test(
    name = "footprint",
    size = "small",
    srcs = ["footprint_test.cc"],
    deps = [":processor"],
)
