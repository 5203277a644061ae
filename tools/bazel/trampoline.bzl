"""trampoline_library: trampolines made at build time. docs/reference/build-time.md describes it."""

load("@rules_cc//cc:defs.bzl", "cc_library")

def _trampolines_impl(ctx):
    inputs = ctx.files.spec_file + ctx.files.imports + ctx.files.signature_files + \
             ctx.files.types + ctx.files.cases
    case = ctx.actions.args()
    case.add_all(["emit", ctx.file.spec_file or ctx.attr.spec_name, "--compiler", ctx.attr.compiler])
    case.add_all(ctx.attr.signatures, before_each = "--signature")
    case.add_all(ctx.files.signature_files, before_each = "--signatures")
    case.add_all(ctx.attr.functions, before_each = "--function")
    case.add_all("--types", ctx.files.types)
    case.add_all("--cases", ctx.files.cases)
    case.add_joined("--hooks", ctx.attr.hooks, join_with = ",")
    case.add_all(["=".join(setting) for setting in ctx.attr.settings.items()], before_each = "--set")
    if ctx.attr.symbol:
        case.add("--symbol", ctx.attr.symbol)

    outputs = {"object": ctx.outputs.object, "header": ctx.outputs.header}
    linker_inputs = []
    if ctx.attr.wrap:
        case.add("--wrap")
        flags = ctx.actions.declare_file(ctx.label.name + ".flags")
        outputs["wrap-flags"] = flags
        linker_inputs.append(cc_common.create_linker_input(
            owner = ctx.label,
            user_link_flags = depset(["-Wl,@" + flags.path]),
            additional_inputs = depset([flags]),
        ))
    for format, output in outputs.items():
        ctx.actions.run(
            executable = ctx.executable._trampc,
            arguments = [case, "--format", format, "-o", output.path],
            inputs = inputs,
            outputs = [output],
            mnemonic = "Trampc",
            progress_message = "Generating " + output.short_path,
        )
    return [CcInfo(
        linking_context = cc_common.create_linking_context(linker_inputs = depset(linker_inputs)),
    )]

_trampolines = rule(
    _trampolines_impl,
    attrs = {
        "cases": attr.label_list(allow_files = True),
        "compiler": attr.string(),
        "functions": attr.string_list(),
        "header": attr.output(),
        "hooks": attr.string_list(),
        "imports": attr.label_list(allow_files = [".tramp"]),
        "object": attr.output(),
        "settings": attr.string_dict(),
        "signature_files": attr.label_list(allow_files = True),
        "signatures": attr.string_list(),
        "spec_file": attr.label(allow_single_file = [".tramp"]),
        "spec_name": attr.string(),
        "symbol": attr.string(),
        "types": attr.label(allow_single_file = True),
        "wrap": attr.bool(),
        "_trampc": attr.label(default = Label("//cli:trampc"), executable = True, cfg = "exec"),
    },
)

def trampoline_library(
        name,
        hooks = [],
        signatures = [],
        signature_files = [],
        functions = [],
        types = None,
        cases = [],
        spec = "userspace",
        imports = [],
        settings = {},
        compiler = "any",
        wrap = True,
        symbol = "",
        **kwargs):
    """A cc_library of trampolines, with the header NAME.h. Other arguments go to cc_library."""
    is_file = spec.endswith(".tramp") or ":" in spec
    _trampolines(
        name = name + "_generated",
        object = name + ".o",
        header = name + ".h",
        spec_file = spec if is_file else None,
        spec_name = "" if is_file else spec,
        cases = cases,
        compiler = compiler,
        functions = functions,
        hooks = hooks,
        imports = imports,
        settings = settings,
        signature_files = signature_files,
        signatures = signatures,
        symbol = symbol,
        types = types,
        wrap = wrap,
        **{key: kwargs[key] for key in ["tags", "testonly"] if key in kwargs}
    )
    cc_library(
        name = name,
        srcs = [name + ".o"] + kwargs.pop("srcs", []),
        hdrs = [name + ".h"] + kwargs.pop("hdrs", []),
        deps = [name + "_generated", Label("//runtime:hooks_header")] + kwargs.pop("deps", []),
        # The linker's --wrap reaches only what is linked into the same file.
        linkstatic = True,
        alwayslink = True,
        **kwargs
    )
