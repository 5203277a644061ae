"""Exposes the system's libraries and the ANTLR tool as the repository @trampc_deps."""

_HEADER_ONLY = ["CLI", "cereal", "doctest", "fmt", "nlohmann", "utf8cpp", "xbyak"]

# The headers of each shared library. If the prefix lacks them, the compiler looks where it would.
_SHARED = {
    "Zydis": ["Zycore", "Zydis"],
    "bpf": ["bpf"],
    "cadical": ["cadical.hpp"],
    "dw": ["dwarf.h", "elfutils", "gelf.h", "libelf.h"],
    "elf": ["gelf.h", "libelf.h"],
    "z": ["zconf.h", "zlib.h"],
}

# These share libelf's objects, so either all come from archives or none does.
_ELF_ARCHIVES = ["-l:lib%s.a" % name for name in ["bpf", "dw", "elf", "z", "zstd", "lzma", "bz2"]]

_BUILD = """
load("@rules_cc//cc:defs.bzl", "cc_library")

package(default_visibility = ["//visibility:public"])

exports_files(["antlr4.sh"])

cc_library(
    name = "antlr4",
    srcs = ["libantlr4-runtime.a"],
    hdrs = glob(["antlr/**/*.h"]),
    includes = ["antlr"],
    linkopts = ["-pthread"],
)

[cc_library(
    name = name.lower(),
    hdrs = glob(["include/" + name + "/**"]),
    includes = ["include"],
) for name in {header_only} if name != "fmt"]

cc_library(
    name = "fmt",
    hdrs = glob(["include/fmt/**"]),
    includes = ["include"],
    linkopts = {search} + ["-lfmt"],
)

[cc_library(
    name = name.lower(),
    hdrs = glob(["shared/" + name + "/**"], allow_empty = True),
    includes = ["shared/" + name],
    linkopts = {search} + ["-l" + name],
) for name in {shared}]

# For the runtime's engine, which brings its own C++ library and looks for the others only where the
# system keeps them: a program's LD_LIBRARY_PATH comes after an old-style search path.
cc_library(
    name = "self_contained",
    srcs = {quick_srcs},
    copts = ["-std=c++20", "-fkeep-inline-functions"],
    linkopts = {self_contained_linkopts},
    deps = [":fmt"],
    alwayslink = True,
)

config_setting(
    name = "optimised",
    values = {{"compilation_mode": "opt"}},
)

# Loading shared libraries would take longer than the rest of a command. A program that depends on
# this first takes their code from archives instead; fmt has none, so it is compiled.
cc_library(
    name = "quick_start",
    srcs = select({{":optimised": {quick_srcs}, "//conditions:default": []}}),
    copts = ["-std=c++20", "-fkeep-inline-functions"],
    linkopts = select({{":optimised": {quick_linkopts}, "//conditions:default": []}}),
    deps = [":fmt"],
    alwayslink = True,
)
"""

def _find(ctx, prefix, *names):
    for name in names:
        path = ctx.path(prefix + "/" + name)
        if path.exists:
            return path
    fail("%s/%s is missing: run trampc's ./setup" % (prefix, names[0]))

def _link_antlr(ctx, prefix):
    for path in _find(ctx, prefix, "include/antlr4-runtime").readdir():
        if path.basename == "antlr4-runtime.h":
            # clang rejects this header of runtime 4.9, and nothing needs it.
            unused = '#include "misc/InterpreterDataReader.h"'
            ctx.file("antlr/" + path.basename, ctx.read(path).replace(unused, ""))
        else:
            ctx.symlink(path, "antlr/" + path.basename)
    is_new = ctx.path(prefix + "/include/antlr4-runtime/atn/SerializedATNView.h").exists
    ctx.file("antlr.bzl", "RUNTIME_IS_4_10_OR_LATER = %s\n" % is_new)
    archive = "libantlr4-runtime.a"
    ctx.symlink(_find(ctx, prefix, "lib/x86_64-linux-gnu/" + archive, "lib/" + archive), archive)

    debian_jars = ["antlr4", "antlr4-runtime", "antlr3-runtime", "stringtemplate4", "treelayout"]
    jars = ["lib/antlr4"] + ["share/java/" + jar for jar in debian_jars]
    ctx.file("antlr4.sh", "#!/bin/sh\nexec '%s' -XX:TieredStopAtLevel=1 -cp '%s' %s \"$@\"\n" % (
        _find(ctx, prefix, "bin/java"),
        ":".join(["%s/%s.jar" % (prefix, jar) for jar in jars]),
        "org.antlr.v4.Tool",
    ))

def _link_headers(ctx, prefix):
    for name in _HEADER_ONLY:
        if name == "utf8cpp" and not ctx.path(prefix + "/include/utf8cpp").exists:
            # conda-forge gives this library no folder of its own.
            for part in ["utf8", "utf8.h"]:
                ctx.symlink(_find(ctx, prefix, "include/" + part), "include/utf8cpp/" + part)
        else:
            ctx.symlink(_find(ctx, prefix, "include/" + name), "include/" + name)
    for library, names in _SHARED.items():
        for name in names:
            path = ctx.path(prefix + "/include/" + name)
            if prefix != "/usr" and path.exists:
                ctx.symlink(path, "shared/%s/%s" % (library, name))

def _elf_archives_link(ctx):
    """Debian 13's libdw.a, for one, lacks some of its own functions."""
    ctx.file("probe.c", "int main(void) { return 0; }\n")
    wanted = "-Wl,-u,btf__parse,-u,dwarf_getlocation,-u,dwfl_standard_find_debuginfo"
    return ctx.execute(["gcc", "probe.c", "-o", "probe", wanted] + _ELF_ARCHIVES).return_code == 0

def _system_impl(ctx):
    prefix = ctx.os.environ.get("TRAMPC_PREFIX", "/usr")
    _link_headers(ctx, prefix)
    _link_antlr(ctx, prefix)
    search = [] if prefix == "/usr" else ["-L%s/lib" % prefix, "-Wl,-rpath,%s/lib" % prefix]
    ctx.file("fmt.cc", "#define FMT_HEADER_ONLY\n#include <fmt/format.h>\n")
    is_debian = "TRAMPC_PREFIX" not in ctx.os.environ
    archives = (_ELF_ARCHIVES if is_debian and _elf_archives_link(ctx) else []) + ["-l:libstdc++.a"]
    ctx.file("BUILD", _BUILD.format(
        header_only = _HEADER_ONLY,
        search = search,
        shared = _SHARED.keys(),
        quick_srcs = ["fmt.cc"] if is_debian else [],
        self_contained_linkopts = [
            "-Wl,--as-needed,--disable-new-dtags,-rpath,/usr/lib/x86_64-linux-gnu:/usr/lib64",
        ] + (["-static-libgcc", "-l:libstdc++.a"] if is_debian else []),
        quick_linkopts = ["-Wl,--as-needed", "-static-libgcc"] + archives if is_debian else [],
    ))

_system = repository_rule(_system_impl, environ = ["TRAMPC_PREFIX"], local = True)

def trampc_dependencies():
    _system(name = "trampc_deps")
