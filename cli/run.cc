#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/command.h"
#include "compiler/source/diagnostic.h"
#include "runtime/launch/launch.h"

namespace trampc::cli {
namespace {

int Run(const Arguments& arguments) {
  if (arguments.rest.empty())
    throw UsageError("run needs a program: trampc run HOOKS.c -- PROGRAM [ARG...]");
  return runtime::Launch(
      {.hooks = arguments.One("HOOKS"),
       .hook_argument = arguments.One("--hook-argument"),
       .command = arguments.rest,
       .prototypes = arguments.All("--signature"),
       .compiler_flags = fmt::to_string(fmt::join(arguments.All("--cflags"), " ")),
       .follows = arguments.Has("--follow"),
       .uses_cache = !arguments.Has("--no-cache"),
       .perf_map = arguments.Has("--perf-map"),
       .jitdump_directory = arguments.One("--jitdump")});
}

}  // namespace

Command RunCommand() {
  using enum Option::Arity;
  return {
      "run",
      "Run the program that follows `--` with hooks written in C",
      "trampc run hooks.c -- ./program ARGUMENT",
      {{"HOOKS", "A C file with SEC() functions, or a .so built from one", "FILE", kOne, true},
       {"--prototype,--signature", "The signature of a function that has no DWARF", "C", kRepeated},
       {"--cflags", "More arguments for $CC, as a shell splits them: '-DVERBOSE -lz'", "FLAGS",
        kRepeated},
       {"--hook-argument", "Text that record_start and record_end find in their record", "TEXT"},
       {"--follow", "Keep the hooks across exec, and in every program that it starts", "", kFlag},
       {"--no-cache", "Compile the hooks even if an earlier run did", "", kFlag},
       {"--perf-map", "Name the trampolines in /tmp/perf-PID.map", "", kFlag},
       {"--jitdump", "Write DIRECTORY/jit-PID.dump for `perf inject --jit`", "DIRECTORY"}},
      Run,
      true};
}

}  // namespace trampc::cli
