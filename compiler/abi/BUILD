load("//tools/bazel:cc.bzl", "trampc_library")

package(default_visibility = ["//visibility:public"])

trampc_library(
    name = "signature",
    hdrs = ["signature.h"],
)
