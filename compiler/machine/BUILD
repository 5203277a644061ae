load("//tools/bazel:cc.bzl", "trampc_library")

package(default_visibility = ["//compiler:after_machine"])

trampc_library(
    name = "checks",
    hdrs = ["checks.h"],
)
