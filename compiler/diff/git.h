// The files of a git repository and its submodules, at one revision and now, read with `git`.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace trampc {

// Of the repository around the current directory. Paths that go in or out are relative to that
// directory. Throws UsageError.
class GitRevision {
 public:
  enum class When : uint8_t { kThen, kNow };

  explicit GitRevision(const std::string& revision);

  const std::string& name() const { return name_; }
  std::string root() const { return root_; }
  // The .tramp files that git does not ignore, whether or not they are checked out.
  std::vector<std::string> Specs(When when) const;
  // From each new path to the old one.
  std::map<std::string, std::string> Renames() const;
  bool IsInSubmodule(const std::string& path) const;
  // Why the specs of a submodule that may have changed cannot be listed, by its path.
  std::map<std::string, std::string> UnreadSubmodules() const;

  // A file outside the repository has no history, so it is read from disk. Throws for a file of a
  // submodule whose commit is not at hand.
  std::optional<std::string> Read(When when, const std::string& path);

 private:
  struct Entry {
    enum class Kind : uint8_t { kFile, kLink, kSubmodule };
    Kind kind = Kind::kFile;
    std::string object;  // Empty for what is read from disk.
    bool is_missing = false;
  };
  using Entries = std::map<std::string, Entry>;  // By absolute path.

  std::string Git(const std::string& arguments) const;
  void AddStoresUnder(const std::filesystem::path& modules);
  void AddStored(const std::filesystem::path& path, const std::string& mode,
                 const std::string& object, Entries& entries) const;
  void AddCommit(const std::filesystem::path& top, const std::string& commit,
                 Entries& entries) const;
  void AddWorkingTree(const std::filesystem::path& top);
  const std::string& Text(const std::string& object);
  const Entries& EntriesAt(When when) const { return when == When::kThen ? then_ : now_; }

  std::string name_;
  std::filesystem::path root_;
  std::string commit_;
  std::set<std::string> stores_;  // Where submodules keep their objects.
  Entries then_;
  Entries now_;
  std::map<std::string, std::string> texts_;  // By object.
};

}  // namespace trampc
