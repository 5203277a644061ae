filegroup(
    name = "hooks",
    srcs = glob(["*.c"]),
    visibility = ["//:__subpackages__"],
)
