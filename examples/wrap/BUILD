load("@trampc//tools/bazel:trampoline.bzl", "trampoline_library")

trampoline_library(
    name = "traced",
    hooks = ["fsession=on_scale"],
    signatures = ["struct point { double x, y; }; struct point scale(struct point p, double by)"],
    deps = [":geometry"],
)

cc_library(
    name = "geometry",
    srcs = ["geometry.c"],
    hdrs = ["geometry.h"],
)

cc_binary(
    name = "demo",
    srcs = [
        "hooks.c",
        "main.c",
    ],
    deps = [
        ":geometry",
        ":traced",
    ],
)

# For trampc's tests, which build a copy of this directory.
filegroup(
    name = "files",
    srcs = glob(["*.c"]) + [
        "BUILD",
        "CMakeLists.txt",
        "Makefile",
        "WORKSPACE",
        "geometry.h",
    ],
    visibility = ["//visibility:public"],
)
