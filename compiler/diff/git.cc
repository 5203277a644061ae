#include "compiler/diff/git.h"

#include <fmt/format.h>

#include <algorithm>
#include <iomanip>
#include <sstream>

#include "compiler/resolve/resolve.h"
#include "compiler/source/programs.h"
#include "compiler/source/text.h"

namespace trampc {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kSubmoduleMode = "160000";
constexpr std::string_view kLinkMode = "120000";
constexpr int kMostLinks = 40;

std::string Ask(const std::string& command, const std::string& failure = "git cannot be run") {
  const std::string output = OutputOfCommand(command, failure);
  return output.substr(0, output.find('\n'));
}

std::vector<std::string> List(const std::string& command) {
  const std::string output = OutputOfCommand(command, "git cannot list the repository's files");
  std::vector<std::string> items;
  for (const std::string_view item : Split(output, '\0')) {
    if (!item.empty()) items.emplace_back(item);
  }
  return items;
}

// Of "WORD WORD...\tPATH".
std::pair<std::vector<std::string>, std::string> WordsAndPath(const std::string& item) {
  const size_t tab = item.find('\t');
  const std::vector<std::string_view> words = Split(std::string_view(item).substr(0, tab), ' ');
  return {{words.begin(), words.end()}, item.substr(tab + 1)};
}

std::string FromHere(const fs::path& path) { return path.lexically_relative(fs::current_path()); }

std::string WhyMissing(const fs::path& submodule, const std::string& commit) {
  return fs::exists(submodule / ".git")
             ? fmt::format("the submodule {} lacks commit {:.12}; fetch it there first",
                           FromHere(submodule), commit)
             : fmt::format("the submodule {} is not checked out; try `git submodule update --init`",
                           FromHere(submodule));
}

}  // namespace

GitRevision::GitRevision(const std::string& revision)
    : name_(revision),
      root_(Ask("git rev-parse --show-toplevel",
                "--against needs git, and a working tree to run in")),
      commit_(Ask("git rev-parse --quiet --verify --end-of-options " +
                  ShellQuote(revision + "^{commit}") + " || true")) {
  if (commit_.empty()) {
    throw UsageError(fmt::format("git has no commit `{}`{}", Clip(revision),
                                 Ask("git rev-parse --is-shallow-repository") == "true"
                                     ? "; this clone is shallow, so fetch that commit first"
                                     : ""));
  }
  // A linked worktree has submodules of its own, and can borrow those of the main one.
  for (const char* directory : {"--git-dir", "--git-common-dir"})
    AddStoresUnder(fs::absolute(Ask(fmt::format("git rev-parse {}", directory))) / "modules");
  AddWorkingTree(root_);
  AddCommit(root_, commit_, then_);
}

// A command that finds the objects of every submodule too, wherever that is or was checked out.
std::string GitRevision::Git(const std::string& arguments) const {
  std::ostringstream stores;
  for (const std::string& store : stores_) stores << std::quoted(store) << ':';
  return fmt::format(
      "GIT_ALTERNATE_OBJECT_DIRECTORIES={}\"$GIT_ALTERNATE_OBJECT_DIRECTORIES\" git -C {} {}",
      ShellQuote(stores.str()), ShellQuote(root()), arguments);
}

void GitRevision::AddStoresUnder(const fs::path& modules) {
  if (fs::exists(modules / "HEAD") && fs::is_directory(modules / "objects")) {
    stores_.insert(modules / "objects");
    return AddStoresUnder(modules / "modules");
  }
  std::error_code none;
  for (const fs::directory_entry& entry : fs::directory_iterator(modules, none)) {
    if (!entry.is_symlink()) AddStoresUnder(entry.path());
  }
}

void GitRevision::AddStored(const fs::path& path, const std::string& mode,
                            const std::string& object, Entries& entries) const {
  Entry& entry = entries[path] = {.object = object};
  if (mode == kLinkMode) entry.kind = Entry::Kind::kLink;
  if (mode != kSubmoduleMode) return;
  entry.kind = Entry::Kind::kSubmodule;
  entry.is_missing = Ask(Git("cat-file -t " + object + " 2>/dev/null || true")) != "commit";
  if (!entry.is_missing) AddCommit(path, object, entries);
}

void GitRevision::AddCommit(const fs::path& top, const std::string& commit,
                            Entries& entries) const {
  for (const std::string& item : List(Git("ls-tree -r -z " + commit))) {
    const auto [words, path] = WordsAndPath(item);
    AddStored(top / path, words[0], words[2], entries);
  }
}

void GitRevision::AddWorkingTree(const fs::path& top) {
  // In a hook, git sets variables that would lead from a submodule back to its owner.
  const std::string git =
      fmt::format("{}git -C {} ", top == root_ ? "" : "unset $(git rev-parse --local-env-vars); ",
                  ShellQuote(top.string()));
  if (top != root_) stores_.insert(top / Ask(git + "rev-parse --git-path objects"));
  for (const std::string& path : List(git + "ls-files -z --others --exclude-standard '*.tramp'"))
    now_[top / path] = {};
  for (const std::string& item : List(git + "ls-files -z --stage -t")) {
    const auto [words, name] = WordsAndPath(item);
    const fs::path path = top / name;
    const bool is_submodule = words[1] == kSubmoduleMode;
    const bool is_sparse = words[0] == "S";
    if (is_submodule && fs::exists(path / ".git")) {
      now_[path] = {Entry::Kind::kSubmodule};
      AddWorkingTree(path);
    } else if (is_submodule || (is_sparse && !fs::exists(path))) {
      AddStored(path, words[1], words[2], now_);
    } else if (words[1] == kLinkMode && fs::is_symlink(path)) {
      now_[path] = {Entry::Kind::kLink};
    } else if (name.ends_with(".tramp") && fs::exists(path)) {
      now_[path] = {};
    }
  }
}

std::vector<std::string> GitRevision::Specs(When when) const {
  std::vector<std::string> paths;
  for (const auto& [path, entry] : EntriesAt(when)) {
    if (path.ends_with(".tramp") && entry.kind != Entry::Kind::kSubmodule)
      paths.push_back(FromHere(path));
  }
  return paths;
}

std::map<std::string, std::string> GitRevision::Renames() const {
  const std::vector<std::string> items =
      List(Git(fmt::format("diff -M -z --name-status --diff-filter=R {} -- '*.tramp'", commit_)));
  std::map<std::string, std::string> renames;
  for (size_t i = 0; i + 2 < items.size(); i += 3)
    renames[FromHere(root_ / items[i + 2])] = FromHere(root_ / items[i + 1]);
  return renames;
}

bool GitRevision::IsInSubmodule(const std::string& path) const {
  for (fs::path above = fs::absolute(path).lexically_normal(); above.has_relative_path();) {
    const auto entry = now_.find(above = above.parent_path());
    if (entry != now_.end() && entry->second.kind == Entry::Kind::kSubmodule) return true;
  }
  return false;
}

std::map<std::string, std::string> GitRevision::UnreadSubmodules() const {
  std::map<std::string, std::string> reasons;
  for (const auto& [entries, others] : {std::pair(&then_, &now_), {&now_, &then_}}) {
    for (const auto& [path, entry] : *entries) {
      if (entry.is_missing && (!others->contains(path) || others->at(path).object != entry.object))
        reasons[FromHere(path)] = WhyMissing(path, entry.object);
    }
  }
  return reasons;
}

const std::string& GitRevision::Text(const std::string& object) {
  if (!texts_.contains(object))
    texts_[object] = OutputOfCommand(Git("cat-file blob " + object), "git cannot read " + object);
  return texts_.at(object);
}

std::optional<std::string> GitRevision::Read(When when, const std::string& path) {
  const Entries& entries = EntriesAt(when);
  fs::path rest = fs::absolute(path).lexically_normal();
  fs::path reached;
  for (int links = 0; !rest.empty() && links < kMostLinks;) {
    const fs::path step = *rest.begin();
    rest = step == rest ? "" : rest.lexically_relative(step);
    reached /= step;
    const auto found = entries.find(reached);
    if (found == entries.end()) continue;
    const Entry& entry = found->second;
    if (entry.is_missing) throw UsageError(WhyMissing(reached, entry.object));
    if (entry.kind == Entry::Kind::kFile && rest.empty() && !entry.object.empty())
      return Text(entry.object);
    if (entry.kind != Entry::Kind::kLink) continue;
    const fs::path target =
        reached.parent_path() /
        (entry.object.empty() ? fs::read_symlink(reached) : fs::path(Text(entry.object)));
    rest = (rest.empty() ? target : target / rest).lexically_normal();
    reached.clear();
    ++links;
  }
  const bool is_outside = !reached.empty() && *reached.lexically_relative(root_).begin() == "..";
  return when == When::kNow || is_outside ? ReadSpecFromDisk(reached) : std::nullopt;
}

}  // namespace trampc
