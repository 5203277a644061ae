load("//tools/bazel:cc.bzl", "trampc_library")

package(default_visibility = ["//compiler:after_isa"])

trampc_library(
    name = "isa",
    srcs = ["registers.cc"],
    hdrs = ["registers.h"],
)
