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
};

// By symbol. Where two files define one, the first counts. Throws UsageError.
std::map<std::string, LibraryFunction> ReadLibraries(const std::vector<std::string>& paths);

}  // namespace trampc::cli
