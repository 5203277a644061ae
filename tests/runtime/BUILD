load("//tools/bazel:cc.bzl", "trampc_test")

trampc_test(
    name = "hook_code_test",
    srcs = [
        "code_memory_test.cc",
        "copied_hook_test.cc",
        "hook_effects_test.cc",
    ],
    deps = ["//runtime:code"],
)

trampc_test(
    name = "histogram_test",
    srcs = [
        "histogram_test.cc",
        "//runtime:tracer/log.h",
    ],
)

trampc_test(
    name = "pattern_test",
    srcs = ["pattern_test.cc"],
    deps = ["//runtime:find"],
)

# The engine is linked in, so that the sanitizers see it.
trampc_test(
    name = "engine_test",
    srcs = ["engine_test.cc"],
    copts = ["-g", "-fpatchable-function-entry=8,6"],
    deps = [
        "//runtime:engine_entry",
        "//runtime:front",
    ],
)

LIBRARY = [
    "//runtime:include/trampc/hooks.h",
    "//runtime:include/trampc/runtime.h",
    "//runtime:libtrampc.so.0",
]

# The rest load libtrampc.so.0, whose engine cannot have a sanitizer of its own.
trampc_test(
    name = "scenarios_test",
    srcs = ["scenarios_test.cc"],
    data = glob(["programs/*"]) + LIBRARY,
    tags = ["no_sanitizers"],
)

[trampc_test(
    name = name + "_test",
    srcs = [part + "_test.cc" for part in parts] + ["hooked.h"],
    data = LIBRARY + [
        "//cli:trampc",
        "//docs:pages",
        "//examples/hooks",
        "//specs:files",
    ],
    tags = ["no_sanitizers"],
) for name, parts in {
    "run": ["run", "members", "follow", "cache"],
    "finding": ["names", "signatures", "classes"],
    "effects": ["invisible", "changes"],
    "shipped": ["shipped", "functions", "trace", "specs"],
}.items()]
