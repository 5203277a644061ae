load("//tools/bazel:cc.bzl", "trampc_library")
load("//tools/bazel:embed.bzl", "embedded_files")

# It goes into users' libraries, so it takes none of this build's flags.
genrule(
    name = "find_next",
    srcs = ["find_next.c"],
    outs = ["find_next.elf"],
    cmd = "$(CC) -std=gnu11 -O2 -fPIC -ffreestanding -fno-stack-protector -U_FORTIFY_SOURCE " +
          "-fcf-protection -fasynchronous-unwind-tables -Wall -Wextra -c $< -o $@" + select({
        "//tools/bazel:strict": " -Werror",
        "//conditions:default": "",
    }),
    toolchains = ["@bazel_tools//tools/cpp:current_cc_toolchain"],
)

embedded_files(
    name = "embedded",
    srcs = ["find_next.elf"],
)

trampc_library(
    name = "interposer",
    srcs = ["interposer.cc"],
    hdrs = ["interposer.h"],
    visibility = ["//compiler:after_backend_x86"],
    deps = [
        ":embedded",
        "//backend_x86:linkable",
        "//specs:bundled",
        "@trampc_deps//:fmt",
    ],
)
