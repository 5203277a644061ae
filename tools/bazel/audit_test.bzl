"""A test that fails unless a stub keeps its contract. docs/guide/audit.md shows its use."""

load(":shell.bzl", "quote")

def _code_of(target):
    """The one file that holds the target's code: its executable, its archive, or the file itself."""
    if target[DefaultInfo].files_to_run.executable:
        return target[DefaultInfo].files_to_run.executable
    files = target[DefaultInfo].files.to_list()
    archives = [file for file in files if file.extension in ["a", "lo"]]
    if not archives and len(files) != 1:
        fail("%s must be one executable, library, object or archive" % target.label)
    return (archives or files)[0]

def _trampoline_audit_test_impl(ctx):
    binary = _code_of(ctx.attr.binary)

    # With "./", a file in the root of the workspace cannot be taken for a bundled name.
    contract = "./" + ctx.file.contract_file.short_path if ctx.file.contract_file else ctx.attr.contract_name
    words = ["./" + ctx.executable._trampc.short_path, "audit", contract, "--binary", "./" + binary.short_path]
    words += ["--signature=" + signature for signature in ctx.attr.signatures]
    words += ["--set=%s=%s" % setting for setting in ctx.attr.settings.items()]
    words += [] if ctx.attr.unwind else ["--no-unwind"]
    command = " ".join([quote(word) for word in words])
    lines = ["%s %s \"$@\" || status=1\n" % (command, quote("--symbol=" + it)) for it in ctx.attr.symbols]
    script = ctx.actions.declare_file(ctx.label.name + ".sh")
    ctx.actions.write(script, "#!/bin/sh\nstatus=0\n%sexit $status\n" % "".join(lines), is_executable = True)
    runfiles = ctx.runfiles(files = [ctx.executable._trampc, binary] + ctx.files.contract_file + ctx.files.imports)
    return DefaultInfo(
        executable = script,
        runfiles = runfiles.merge(ctx.attr._trampc[DefaultInfo].default_runfiles),
    )

_trampoline_audit_test = rule(
    implementation = _trampoline_audit_test_impl,
    test = True,
    attrs = {
        "binary": attr.label(mandatory = True, allow_files = True),
        "contract_file": attr.label(allow_single_file = [".tramp"]),
        "contract_name": attr.string(),
        "imports": attr.label_list(allow_files = [".tramp"]),
        "settings": attr.string_dict(),
        "signatures": attr.string_list(),
        "symbols": attr.string_list(mandatory = True, allow_empty = False),
        "unwind": attr.bool(default = True),
        "_trampc": attr.label(default = Label("//cli:trampc"), executable = True, cfg = "target"),
    },
)

def trampoline_audit_test(name, contract, **kwargs):
    """Runs `trampc audit CONTRACT` on each of `symbols`. docs/reference/audit.md lists the arguments."""
    is_file = contract.endswith(".tramp") or ":" in contract
    _trampoline_audit_test(
        name = name,
        contract_file = contract if is_file else None,
        contract_name = "" if is_file else contract,
        **kwargs
    )
