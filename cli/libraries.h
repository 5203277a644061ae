// What the files of --library define.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

namespace trampc::cli {

struct LibraryFunction {
  bool is_current = false;  // A program that is linked now can call it.
  std::string version;      // The one that it would get; empty for none.
  std::set<std::string> old_versions;
  std::string first_version;  // If it is an old one: callers that ask for no version get it.
};

// The files that a linker would read for these, each once. A linker script comes before the files
// that it names. Throws UsageError.
std::vector<std::string> FilesOfLibraries(const std::vector<std::string>& paths);

// By symbol. Where two files define one, the first counts. Throws UsageError.
std::map<std::string, LibraryFunction> ReadLibraries(const std::vector<std::string>& paths);

}  // namespace trampc::cli
