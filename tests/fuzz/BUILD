load("//tools/bazel:cc.bzl", "trampc_binary", "trampc_library", "trampc_test")

trampc_library(
    name = "targets",
    srcs = ["targets.cc"],
    hdrs = ["targets.h"],
    deps = [
        "//backend_x86:encoder",
        "//backend_x86:listing",
        "//compiler/abi:prototype",
        "//compiler/cases",
        "//compiler/check",
        "//compiler/report:diagnostic",
        "//compiler/resolve",
        "//compiler/syntax:format",
        "//specs:bundled",
        "@trampc_deps//:fmt",
        "@trampc_deps//:nlohmann",
    ],
)

trampc_test(
    name = "fuzz",
    srcs = ["fuzz_test.cc"],
    data = glob(["seeds/*/*"]),
    deps = [":targets"],
)

# tools/fuzz builds and runs these.
[trampc_binary(
    name = name + "_fuzzer",
    srcs = ["fuzzer.cc"],
    copts = ["-DTRAMPC_FUZZ_TARGET=Fuzz" + name.title()],
    linkopts = ["-fsanitize=fuzzer"],
    tags = ["manual"],
    deps = [":targets"],
) for name in [
    "spec",
    "prototype",
    "hooks",
    "cases",
]]
