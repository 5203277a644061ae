"""Stand-ins for the repositories that Bazel would download. They shadow the real rules."""

def _files_impl(ctx):
    for path, text in ctx.attr.files.items():
        ctx.file(path, text)

_files = repository_rule(_files_impl, attrs = {"files": attr.string_dict()})

def _macros(names, body = "native.{0}(**kwargs)"):
    return "".join([("def {0}(**kwargs):\n    " + body + "\n").format(n) for n in names.split(" ")])

def trampc_offline_shims():
    """Lets a workspace build and test with no network."""
    _files(name = "rules_cc", files = {
        "cc/BUILD": "",
        "cc/defs.bzl": _macros("cc_binary cc_import cc_library cc_test cc_toolchain cc_toolchain_suite"),
    })
    _files(name = "rules_java", files = {
        "java/BUILD": "",
        "java/defs.bzl": _macros("java_binary java_import java_library java_runtime java_toolchain"),
    })
    _files(name = "remote_coverage_tools", files = {
        "BUILD": "[filegroup(name = n, visibility = ['//visibility:public']) " +
                 "for n in ['coverage_report_generator', 'lcov_merger']]",
    })

    # Bazel 7 loads these two as well.
    _files(name = "bazel_skylib", files = {"BUILD": "", "bzl_library.bzl": _macros("bzl_library", "pass")})
    _files(name = "rules_python", files = {
        "python/BUILD": "",
        "python/defs.bzl": _macros("py_binary py_library py_test py_runtime py_runtime_pair", "pass"),
    })
