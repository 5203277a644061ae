"""The C++ rules with trampc's flags. Workspaces that depend on trampc do not read its .bazelrc."""

load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_test")

# A warning of some later compiler must not stop the build of a workspace that depends on trampc.
_COPTS = ["-std=c++20", "-Wall", "-Wextra", "-Wshadow"] + select({
    "//tools/bazel:strict": ["-Werror"],
    "//conditions:default": [],
}) + ["-Wno-missing-field-initializers"]

def trampc_library(copts = [], **kwargs):
    cc_library(copts = _COPTS + copts, **kwargs)

def trampc_binary(copts = [], **kwargs):
    cc_binary(copts = _COPTS + copts, **kwargs)

def trampc_test(copts = [], deps = [], **kwargs):
    # Test bodies are not worth optimising: they compile three times faster without.
    cc_test(copts = _COPTS + ["-O0"] + copts, deps = deps + ["//tests/support"], **kwargs)
