"""What trampc_dependencies() is to a WORKSPACE, for MODULE.bazel."""

load(":deps.bzl", "trampc_dependencies")

def _deps_impl(_ctx):
    trampc_dependencies()

deps = module_extension(implementation = _deps_impl)
