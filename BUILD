exports_files([
    "MODULE.bazel",
    "README.md",
    "setup",
    "trampc",
])
