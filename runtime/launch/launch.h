// The part of `trampc run` that runs before the program: it compiles the hooks, and becomes the
// program with the runtime preloaded.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace trampc::runtime {

struct LaunchOptions {
  std::string hooks;  // A C file, or a shared library that was built from one.
  std::string_view
      built_hooks;  // If not empty, the bytes of such a library; `hooks` only names it.
  std::string hook_argument;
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
