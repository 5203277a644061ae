workspace(name = "trampc")

load("//tools/bazel:deps.bzl", "trampc_dependencies")
load("//tools/bazel:offline.bzl", "trampc_offline_shims")

trampc_dependencies()

trampc_offline_shims()
