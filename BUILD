exports_files([
    "README.md",
    "setup",
    "trampc",
])
