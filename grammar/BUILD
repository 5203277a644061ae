load("@rules_cc//cc:defs.bzl", "cc_library")

genrule(
    name = "generate",
    srcs = ["Tramp.g4"],
    outs = [
        "TrampLexer.cpp",
        "TrampLexer.h",
        "TrampParser.cpp",
        "TrampParser.h",
    ],
    cmd = "$(location @trampc_deps//:antlr4.sh) -Dlanguage=Cpp -Werror -encoding UTF-8 " +
          "-no-listener -no-visitor -package trampc_grammar -Xexact-output-dir -o $(RULEDIR) $<",
    tools = ["@trampc_deps//:antlr4.sh"],
)

cc_library(
    name = "grammar",
    srcs = [
        "TrampLexer.cpp",
        "TrampParser.cpp",
    ],
    hdrs = [
        "TrampLexer.h",
        "TrampParser.h",
    ],
    # The generated lambdas capture `this` in a way that C++20 warns about.
    copts = [
        "-w",
        "-std=c++17",
    ],
    visibility = ["//compiler/syntax:__pkg__"],
    deps = ["@trampc_deps//:antlr4"],
)
