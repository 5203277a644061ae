load("@rules_cc//cc:defs.bzl", "cc_library")

package(default_visibility = ["//visibility:private"])

HOOKS_H = "include/trampc/hooks.h"

exports_files(
    [HOOKS_H],
    visibility = ["//visibility:public"],
)

# All that a hook needs.
cc_library(
    name = "hooks_header",
    hdrs = [HOOKS_H],
    includes = ["include"],
    visibility = ["//visibility:public"],
)
