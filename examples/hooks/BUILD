filegroup(
    name = "hooks",
    srcs = glob(["*.c"]),
    visibility = ["//tests:__subpackages__"],
)
