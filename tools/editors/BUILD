filegroup(
    name = "editors",
    srcs = glob([
        "vim/**",
        "vscode/*.json",
    ]),
    visibility = ["//:__subpackages__"],
)
