"""trampoline_emitter: a spec as a header for a JIT. docs/reference/emitter.md describes it."""

load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")
load(":shell.bzl", "quote")

def _emitted_impl(ctx):
    spec = ctx.file.spec_file.path if ctx.file.spec_file else ctx.attr.spec_name
    words = [ctx.executable._trampc.path, "emit", spec, "-o", ctx.outputs.out.path] + ctx.attr.options
    words += ["--cases=" + file.path for file in ctx.files.cases]
    ctx.actions.run_shell(
        # `--format hex` has status 1 if a case is refused, and writes its lines all the same.
        command = "%s || [ -s %s ]" % (" ".join([quote(word) for word in words]), quote(ctx.outputs.out.path)),
        tools = [ctx.executable._trampc],
        inputs = ctx.files.spec_file + ctx.files.imports + ctx.files.cases,
        outputs = [ctx.outputs.out],
        mnemonic = "Trampc",
    )

_emitted = rule(
    _emitted_impl,
    attrs = {
        "cases": attr.label_list(allow_files = True),
        "imports": attr.label_list(allow_files = [".tramp"]),
        "options": attr.string_list(),
        "out": attr.output(),
        "spec_file": attr.label(allow_single_file = [".tramp"]),
        "spec_name": attr.string(),
        "_trampc": attr.label(default = Label("//cli:trampc"), executable = True, cfg = "exec"),
    },
)

def _output_test_impl(ctx):
    script = ctx.actions.declare_file(ctx.label.name + ".sh")
    program, expected = [quote("./" + file.short_path) for file in [ctx.executable.program, ctx.file.expected]]
    ctx.actions.write(script, "#!/bin/sh\n{ %s || [ $? = 1 ] || echo failed; } | cmp - %s\n" % (program, expected), is_executable = True)
    return DefaultInfo(executable = script, runfiles = ctx.runfiles(files = [ctx.executable.program, ctx.file.expected]))

_output_test = rule(
    _output_test_impl,
    test = True,
    attrs = {
        "expected": attr.label(allow_single_file = True),
        "program": attr.label(executable = True, cfg = "target"),
    },
)

def trampoline_emitter(name, spec, imports = [], symbol = "", cases = [], origin = "", **kwargs):
    """A cc_library with the header NAME.h; with `cases`, also NAME_test. Other arguments go to cc_library."""
    is_file = spec.endswith(".tramp") or ":" in spec
    shared = {key: kwargs[key] for key in ["tags", "testonly"] if key in kwargs}
    named = ["--symbol=" + symbol] if symbol else []
    placed = ["--origin=" + origin] if origin else []
    files = [(name + ".h", ["--format=emitter"] + named, [])]
    if cases:
        # The program includes "emitter.h".
        files += [
            (name + ".test/emitter.h", ["--format=emitter", "--unchecked"] + named, []),
            (name + ".test/test.c", ["--format=emitter-test"] + named + placed, cases),
            (name + ".test/expected", ["--format=hex"] + placed, cases),
        ]
    for out, options, given in files:
        _emitted(
            name = out + "_generated",
            out = out,
            spec_file = spec if is_file else None,
            spec_name = "" if is_file else spec,
            imports = imports,
            options = options,
            cases = given,
            **shared
        )
    cc_library(name = name, hdrs = [name + ".h"], **kwargs)
    if cases:
        cc_binary(name = name + "_program", srcs = [name + ".test/emitter.h", name + ".test/test.c"], **shared)
        _output_test(name = name + "_test", program = name + "_program", expected = name + ".test/expected", **shared)
