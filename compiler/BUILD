# Who may use each stage. Data flows down this list, so a stage is seen only by those below it.
# Nothing here is open to other workspaces: docs/reference/compatibility.md lists what is.

STAGES = [
    "compiler/source",
    "compiler/isa",
    "compiler/abi",
    "compiler/machine",
    "compiler/spec",
    "compiler/syntax",
    "compiler/resolve",
    "specs",
    "compiler/instantiate",
    "compiler/cases",
    "compiler/access",
    "backend_x86",
    "runtime",
    "compiler/check",
    "compiler/audit",
    "compiler/diff",
    "compiler/report",
]

[package_group(
    name = "after_" + stage.split("/")[-1],
    includes = [":front_ends"],
    packages = ["//" + later + "/..." for later in STAGES[i + 1:]],
) for i, stage in enumerate(STAGES)]

package_group(
    name = "front_ends",
    packages = [
        "//bench/...",
        "//capture/...",
        "//cli/...",
        "//tests/...",
        "//tools/...",
    ],
)
