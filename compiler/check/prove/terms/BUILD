load("//tools/bazel:cc.bzl", "trampc_library")

trampc_library(
    name = "terms",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//compiler:after_backend_x86"],
    deps = ["@trampc_deps//:cadical"],
)
