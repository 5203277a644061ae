// Takes what `trampc run` left in the program's environment.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace trampc::runtime {

struct Handover {
  bool follows() const { return !notes_path.empty(); }

  bool is_first_process = false;
  bool is_first_program = false;  // Of that process, which may go on to exec others.
  std::string source_name;
  std::string hook_library;
  std::vector<std::string> prototypes;
  std::string hook_argument;
  bool perf_map = false;
  std::string jitdump_directory;
  std::string error_stream;
  std::string notes_path;
  // What another program needs in its environment, to be followed.
  std::string variable;
  std::string runtime_library;
};

// The entry that begins with `prefix`, or null. `entries` may be null.
char* const* FindVariable(char* const* entries, std::string_view prefix);

// Unless the hooks follow, it leaves the environment as it was without `trampc run`. Nothing if
// this program is not to be hooked.
std::optional<Handover> TakeHandover();

}  // namespace trampc::runtime
