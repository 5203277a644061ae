filegroup(
    name = "cmake",
    srcs = glob(["*.cmake*"]),
    visibility = ["//:__subpackages__"],
)
