"""A test that fails when a spec breaks what its baseline promised. docs/guide/diff.md shows its use."""

load(":shell.bzl", "quote")

def _trampoline_diff_test_impl(ctx):
    # With "./", a file in the root of the workspace cannot be taken for a bundled name.
    paths = [ctx.executable._trampc, ctx.file.baseline, ctx.file.spec] + ctx.files.accepted
    words = [quote("./" + file.short_path) for file in paths]
    words.insert(1, "diff")
    if ctx.files.accepted:
        words.insert(4, "--accepted")
    script = ctx.actions.declare_file(ctx.label.name + ".sh")
    ctx.actions.write(script, "#!/bin/sh\nexec %s \"$@\"\n" % " ".join(words), is_executable = True)
    runfiles = ctx.runfiles(files = paths + ctx.files.imports)
    return DefaultInfo(
        executable = script,
        runfiles = runfiles.merge(ctx.attr._trampc[DefaultInfo].default_runfiles),
    )

trampoline_diff_test = rule(
    doc = "Runs `trampc diff BASELINE SPEC`, and fails on a break that is not accepted.",
    implementation = _trampoline_diff_test_impl,
    test = True,
    attrs = {
        "spec": attr.label(doc = "The spec as it is now.", mandatory = True, allow_single_file = [".tramp"]),
        "baseline": attr.label(doc = "The spec as released.", mandatory = True, allow_single_file = [".tramp"]),
        "imports": attr.label_list(doc = "The files that either one imports.", allow_files = [".tramp"]),
        "accepted": attr.label(doc = "Lines `SPEC SUBJECT: REASON`.", allow_single_file = True),
        "_trampc": attr.label(default = Label("//cli:trampc"), executable = True, cfg = "target"),
    },
)
