# For trampc's tests, which build a copy of this directory.
filegroup(
    name = "files",
    srcs = glob(["*.c"]) + [
        "CMakeLists.txt",
        "Makefile",
    ],
    visibility = ["//visibility:public"],
)
