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
    srcs = [
        "footprint_test.cc",
        "settings.h",
    ],
    deps = [":processor"],
)

trampc_library(
    name = "random_trampolines",
    testonly = True,
    srcs = [
        "builder.cc",
        "frame.cc",
        "frame.h",
        "function.cc",
        "keeper.cc",
        "keeper.h",
        "mutation.cc",
        "noise.cc",
        "noise.h",
        "real_run.cc",
        "spec_text.cc",
        "state_area.cc",
        "state_area.h",
        "writer.cc",
        "writer.h",
    ],
    hdrs = [
        "builder.h",
        "function.h",
        "mutation.h",
        "real_run.h",
        "trampoline.h",
    ],
    deps = [":processor"],
)

trampc_test(
    name = "differential",
    size = "medium",
    srcs = [
        "checked_code.cc",
        "checked_code.h",
        "differential_test.cc",
        "settings.h",
    ],
    deps = [
        ":random_trampolines",
        "//backend_x86:encoder",
        "//compiler/abi:prototype",
        "//compiler/cases",
        "//compiler/check",
        "//compiler/resolve",
    ],
)

trampc_library(
    name = "experiments",
    testonly = True,
    srcs = [
        "comparison.cc",
        "experiment.cc",
        "prediction.cc",
        "prediction.h",
    ],
    hdrs = [
        "comparison.h",
        "experiment.h",
    ],
    deps = [
        ":processor",
        "//compiler/machine",
    ],
)

trampc_test(
    name = "rows",
    size = "medium",
    srcs = [
        "rows_test.cc",
        "settings.h",
    ],
    deps = [":experiments"],
)
