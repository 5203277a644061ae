// A directory in which programs are built, and then run under `trampc run`.
#pragma once

#include <doctest/doctest.h>

#include <string>

#include "tests/support/shell.h"

namespace trampc::testing {

constexpr const char* kPatchable = " -O2 -g -fpatchable-function-entry=8,6 ";

struct Hooked : Scratch {
  // `source` becomes the file `name`, which `command` then builds.
  void Build(const std::string& name, const std::string& source, const std::string& command) const {
    Write(name, source);
    Output(command);
  }

  // `options` may also begin with variables, before a `;`.
  Outcome Under(const std::string& hooks, const std::string& command = "./a.out",
                const std::string& options = "") const {
    Write("hooks.c", "#include <errno.h>\n#include <stdio.h>\n#include <trampc/hooks.h>\n" + hooks);
    const size_t split = options.find(';') + 1;
    return Run(options.substr(0, split) + "trampc run " + options.substr(split) + " hooks.c -- " +
               command);
  }

  // All that the run prints, with standard error last.
  std::string Said(const std::string& hooks, const std::string& command = "./a.out",
                   const std::string& options = "") const {
    const Outcome outcome = Under(hooks, command, options);
    return outcome.out + outcome.err;
  }
};

// A hook that prints a word of ctx and a blank.
inline std::string Showing(const std::string& section, const std::string& word = "ctx[0]") {
  static int count = 0;
  return "SEC(\"" + section + "\") int show" + std::to_string(++count) +
         "(uint64_t *ctx) { return printf(\"%d \", (int)(" + word + ")); }\n";
}

}  // namespace trampc::testing
