// The files of a git repository at one revision, read with the `git` command.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace trampc {

// Of the repository around the current directory. All paths are relative to that directory.
// Throws UsageError.
class GitRevision {
 public:
  explicit GitRevision(const std::string& revision);

  const std::string& root() const { return root_; }
  // The .tramp files at the revision, and those now in the working tree that git does not ignore.
  std::vector<std::string> SpecsThen() const;
  std::vector<std::string> SpecsNow() const;
  // From each new path to the old one.
  std::map<std::string, std::string> Renames() const;

  // A file outside the repository has no history, so it is read from disk.
  std::optional<std::string> Read(const std::string& path);

 private:
  std::vector<std::string> List(const std::string& arguments) const;
  std::string FromRoot(const std::string& path) const;

  std::string root_;
  std::string commit_;
  std::map<std::string, std::optional<std::string>> texts_;
};

}  // namespace trampc
