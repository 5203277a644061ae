exports_files(glob([
    "*.md",
    "*.svg",
]))

filegroup(
    name = "pages",
    srcs = glob(["*.md"]),
    visibility = ["//:__subpackages__"],
)
