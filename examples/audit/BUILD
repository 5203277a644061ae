# In another workspace: load("@trampc//tools/bazel:audit_test.bzl", ...)
load("//tools/bazel:audit_test.bzl", "trampoline_audit_test")

package(default_visibility = ["//tests:__subpackages__"])

cc_library(
    name = "count",
    srcs = ["count.S"],
)

trampoline_audit_test(
    name = "count_test",
    size = "small",
    binary = ":count",
    contract = "entry-stub",
    signatures = ["long f(long, long, long, long, long, long, long)"],
    symbols = ["__fentry__"],
)

exports_files([
    "BUILD",
    "CMakeLists.txt",
    "count.S",
])
