filegroup(
    name = "editors",
    srcs = glob([
        "vim/**",
        "vscode/*.json",
    ]),
    visibility = ["//tests:__subpackages__"],
)
