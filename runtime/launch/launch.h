// The part of `trampc run` that runs before the program: it compiles the hooks, and becomes the
// program with the runtime preloaded.
#pragma once

#include <string>
#include <vector>

namespace trampc::runtime {

struct LaunchOptions {
  std::string hooks;  // A C file, or a shared library that was built from one.
  std::vector<std::string> command;
  std::vector<std::string> prototypes;
  std::string compiler_flags;
  bool follows = false;
  bool uses_cache = true;
  bool perf_map = false;
  std::string jitdump_directory;
};

// Returns only if the hooks do not compile, with the exit status. Throws UsageError.
int Launch(const LaunchOptions& options);

}  // namespace trampc::runtime
