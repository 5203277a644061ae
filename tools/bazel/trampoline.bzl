"""trampoline_library: trampolines made at build time. docs/reference/build-time.md describes it."""

load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")
load(":shell.bzl", "quote")

def _one_library(target):
    """The file that a program is linked with, of the several that a cc_library makes."""
    files = target[DefaultInfo].files.to_list()
    return ([file for file in files if file.extension in ["a", "lo"]] or files)[0]

def _flags_of_build(ctx):
    """What every C file of this build is compiled with. A header may declare other types under NDEBUG."""
    toolchain = ctx.attr._cc_toolchain[cc_common.CcToolchainInfo]
    features = cc_common.configure_features(
        ctx = ctx,
        cc_toolchain = toolchain,
        requested_features = ctx.features,
        unsupported_features = ctx.disabled_features,
    )
    variables = cc_common.create_compile_variables(
        cc_toolchain = toolchain,
        feature_configuration = features,
        user_compile_flags = ctx.fragments.cpp.copts + ctx.fragments.cpp.conlyopts,
    )
    return cc_common.get_memory_inefficient_command_line(
        feature_configuration = features,
        action_name = "c-compile",
        variables = variables,
    )

def _add_header(ctx, case):
    """Adds the options with which the compiler reads the header. Returns the files that it may read."""
    contexts = [dep[CcInfo] for dep in ctx.attr.deps]
    context = cc_common.merge_cc_infos(cc_infos = contexts).compilation_context
    flags = _flags_of_build(ctx) + \
            ["-iquote" + path for path in context.quote_includes.to_list()] + \
            ["-I" + path for path in context.includes.to_list()] + \
            ["-isystem" + path for path in context.system_includes.to_list()] + \
            ["-D" + define for define in context.defines.to_list()] + ctx.attr.cflags
    case.add("--header", ctx.file.c_header or ctx.attr.system_header)
    case.add("--cflags", " ".join([quote(flag) for flag in flags]))
    case.add_all(ctx.attr.exclude, before_each = "--exclude")
    return [context.headers, ctx.attr._cc_toolchain[cc_common.CcToolchainInfo].all_files]

def _trampolines_impl(ctx):
    types = [_one_library(target) for target in ctx.attr.types]
    libraries = [_one_library(target) for target in ctx.attr.libraries]
    inputs = ctx.files.spec_file + ctx.files.imports + ctx.files.signature_files + \
             ctx.files.cases + ctx.files.c_header + types + libraries
    case = ctx.actions.args()
    case.add_all(["emit", ctx.file.spec_file or ctx.attr.spec_name, "--compiler", ctx.attr.compiler])
    case.add_all(ctx.attr.signatures, before_each = "--signature")
    case.add_all(ctx.files.signature_files, before_each = "--signatures")
    case.add_all(ctx.attr.functions, before_each = "--function")
    case.add_all(types, before_each = "--types")
    case.add_all(libraries, before_each = "--library")
    case.add_all("--cases", ctx.files.cases)
    case.add_joined("--hooks", ctx.attr.hooks, join_with = ",")
    case.add_all(["=".join(setting) for setting in ctx.attr.settings.items()], before_each = "--set")
    if ctx.attr.symbol:
        case.add("--symbol", ctx.attr.symbol)
    has_header = ctx.file.c_header or ctx.attr.system_header
    included = _add_header(ctx, case) if has_header else []

    outputs = {"object": ctx.outputs.object, "header": ctx.outputs.header}
    link_flags = []
    if ctx.attr.interpose:
        case.add("--interpose")
        outputs["version-script"] = ctx.actions.declare_file(ctx.label.name + ".versions")
        link_flags = ["-Wl,--version-script=" + outputs["version-script"].path]
    elif ctx.attr.wrap:
        case.add("--wrap")
        outputs["wrap-flags"] = ctx.actions.declare_file(ctx.label.name + ".flags")
        link_flags = ["-Wl,@" + outputs["wrap-flags"].path]
    if ctx.attr.drops_unused:
        link_flags.append("-Wl,--gc-sections")
    compiler = ctx.attr._cc_toolchain[cc_common.CcToolchainInfo].compiler_executable
    for format, output in outputs.items():
        ctx.actions.run(
            executable = ctx.executable._trampc,
            arguments = [case, "--format", format, "-o", output.path],
            inputs = depset(inputs, transitive = included),
            outputs = [output],
            env = {"CC": str(compiler), "PATH": "/bin:/usr/bin"} if has_header else {},
            mnemonic = "Trampc",
            progress_message = "Generating " + output.short_path,
        )
    linker_input = cc_common.create_linker_input(
        owner = ctx.label,
        user_link_flags = depset(link_flags),
        additional_inputs = depset(outputs.values()),
    )
    return [CcInfo(
        linking_context = cc_common.create_linking_context(linker_inputs = depset([linker_input])),
    )]

_trampolines = rule(
    _trampolines_impl,
    attrs = {
        "c_header": attr.label(allow_single_file = True),
        "cases": attr.label_list(allow_files = True),
        "cflags": attr.string_list(),
        "compiler": attr.string(),
        "deps": attr.label_list(providers = [CcInfo]),
        "drops_unused": attr.bool(),
        "exclude": attr.string_list(),
        "functions": attr.string_list(),
        "header": attr.output(),
        "hooks": attr.string_list(),
        "imports": attr.label_list(allow_files = [".tramp"]),
        "interpose": attr.bool(),
        "libraries": attr.label_list(allow_files = True),
        "object": attr.output(),
        "settings": attr.string_dict(),
        "signature_files": attr.label_list(allow_files = True),
        "signatures": attr.string_list(),
        "spec_file": attr.label(allow_single_file = [".tramp"]),
        "spec_name": attr.string(),
        "symbol": attr.string(),
        "system_header": attr.string(),
        "types": attr.label_list(allow_files = True),
        "wrap": attr.bool(),
        "_cc_toolchain": attr.label(default = Label("@bazel_tools//tools/cpp:current_cc_toolchain")),
        "_trampc": attr.label(default = Label("//cli:trampc"), executable = True, cfg = "exec"),
    },
    fragments = ["cpp"],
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
        header = None,
        system_header = "",
        exclude = [],
        cflags = [],
        libraries = [],
        interpose = False,
        **kwargs):
    """A cc_library of trampolines, with the header NAME.h. Other arguments go to cc_library."""
    is_file = spec.endswith(".tramp") or ":" in spec
    has_header = bool(header or system_header)

    # An unused wrapper may need what nothing in the link defines, so the linker must drop it.
    drops_unused = has_header and wrap and not interpose

    # With no libraries they come as an archive. Bazel links all of one that is named .lo.
    code = name + (".lo" if drops_unused and not libraries else ".o")
    shared = {key: kwargs[key] for key in ["tags", "testonly"] if key in kwargs}
    _trampolines(
        name = name + "_generated",
        object = code,
        header = name + ".h",
        spec_file = spec if is_file else None,
        spec_name = "" if is_file else spec,
        c_header = header,
        cases = cases,
        cflags = cflags,
        compiler = compiler,
        deps = kwargs.get("deps", []) if has_header else [],
        drops_unused = drops_unused,
        exclude = exclude,
        functions = functions,
        hooks = hooks,
        imports = imports,
        interpose = interpose,
        libraries = libraries,
        settings = settings,
        signature_files = signature_files,
        signatures = signatures,
        symbol = symbol,
        system_header = system_header,
        types = [types] if types else [],
        wrap = wrap,
        **shared
    )
    cc_library(
        name = name,
        srcs = [code] + kwargs.pop("srcs", []),
        hdrs = [name + ".h"] + kwargs.pop("hdrs", []),
        deps = [name + "_generated", Label("//runtime:hooks_header")] + kwargs.pop("deps", []),
        # The linker's --wrap reaches only what is linked into the same file.
        linkstatic = True,
        alwayslink = True,
        **kwargs
    )
    if interpose:
        cc_binary(name = "lib%s.so" % name, linkshared = True, deps = [name], visibility = kwargs.get("visibility"), **shared)
