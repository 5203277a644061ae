"""The C++ rules with trampc's flags. Workspaces that depend on trampc do not read its .bazelrc."""

load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_test")

# A warning of some later compiler must not stop a user's build, so only CI asks for errors.
_COPTS = ["-std=c++20", "-Wall", "-Wextra", "-Wshadow"] + select({
    "//tools/bazel:strict": ["-Werror"],
    "//conditions:default": [],
}) + [
    "-Wno-missing-field-initializers",
    # This check of xbyak 7.37 rejects `jmp qword[r11]`; the assembler compares widths itself.
    # It is inline code, so every file of a program must agree on it.
    "-DXBYAK_STRICT_CHECK_MEM_REG_SIZE=0",
]

def _as_one_unit(name, srcs):
    """`srcs`, with its .cc files joined into one, so their private names must differ.

    Most of a file's time goes to the headers and templates that it shares with its neighbours.
    """
    files = [file for file in srcs if file.endswith(".cc")]
    if len(files) < 2:
        return srcs
    native.genrule(
        name = name + "_joined",
        srcs = files,
        outs = [name + ".joined.cc"],
        cmd = """for file in $(SRCS); do printf '#line 1 "%s"\\n' $$file; cat $$file; done >$@""",
        visibility = ["//visibility:private"],
    )
    return select({
        "//tools/bazel:separate_files": srcs,
        "//conditions:default": [file for file in srcs if file not in files] + [name + "_joined"],
    })

def trampc_library(name, srcs = [], copts = [], **kwargs):
    cc_library(name = name, srcs = _as_one_unit(name, srcs), copts = _COPTS + copts, **kwargs)

def trampc_binary(name, srcs = [], copts = [], **kwargs):
    cc_binary(name = name, srcs = _as_one_unit(name, srcs), copts = _COPTS + copts, **kwargs)

def trampc_test(name, srcs = [], copts = [], deps = [], **kwargs):
    # Test bodies are not worth optimising: they compile three times faster without.
    cc_test(
        name = name,
        srcs = _as_one_unit(name, srcs),
        copts = _COPTS + ["-O0"] + copts,
        deps = deps + ["//tests/support"],
        **kwargs
    )
