# The scripts, and all that they install.
filegroup(
    name = "install",
    srcs = glob(["*"]) + [
        "//:README.md",
        "//cli:trampc",
        "//docs:pages",
        "//examples:timed.tramp",
        "//examples/hooks",
        "//examples/profile:files",
        "//examples/wrap:files",
        "//runtime:engine.so",
        "//runtime:include/trampc/hooks.h",
        "//runtime:include/trampc/runtime.h",
        "//runtime:libtrampc.so.0",
        "//specs:files",
        "//tools/cmake",
        "//tools/editors",
        "//tools/packages:build.txt",
    ],
    visibility = ["//tests:__subpackages__"],
)
