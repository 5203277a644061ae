#include "compiler/report/diff_places.h"

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <set>
#include <tuple>

#include "compiler/source/text.h"

namespace trampc {
namespace {

namespace fs = std::filesystem;

// The top of the working tree that holds `path`, or nothing.
fs::path TopAbove(fs::path path) {
  std::error_code ignored;
  for (; path.has_relative_path(); path = path.parent_path()) {
    if (fs::exists(path / ".git", ignored)) return path;
  }
  return {};
}

// A bundled file has a path too, at which the repository may have another.
bool IsInRepository(const SourceFile& file) {
  return !FromRepositoryRoot({file.path}).file.empty() &&
         ReadFileUpTo(file.path, file.text.size()) == file.text;
}

std::set<std::string> NamesIn(std::string_view line) {
  std::string code(line.substr(0, line.find_first_of("#\"")));
  std::ranges::replace_if(
      code, [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; }, ' ');
  std::set<std::string> names;
  for (const std::string_view name : Split(code, ' ')) {
    if (!name.empty()) names.emplace(name);
  }
  return names;
}

}  // namespace

Location FromRepositoryRoot(Location location) {
  std::error_code error;
  const fs::path path = fs::canonical(location.file, error);
  const fs::path top = TopAbove(fs::current_path());
  if (error || !fs::is_regular_file(path, error) || TopAbove(path) != top) return {};
  location.file = path.lexically_relative(top.empty() ? fs::current_path() : top);
  return location.file.starts_with("../") ? Location{} : location;
}

Location PlaceInRepository(const Diff& diff, const Location& location) {
  std::set<std::string_view> old_lines;
  for (const SourceFile& file : diff.before->files) {
    for (const std::string_view line : SplitLines(file.text)) old_lines.insert(Trim(line));
  }
  const std::set<std::string> wanted = NamesIn(location.source_line);
  Location best;
  std::tuple<bool, size_t, bool> best_merit;
  for (const SourceFile& file : diff.after->files) {
    if (!IsInRepository(file)) continue;
    if (file.path == location.file) return FromRepositoryRoot(location);
    uint32_t number = 0;
    for (const std::string_view line : SplitLines(file.text)) {
      ++number;
      const std::set<std::string> names = NamesIn(line);
      const auto is_wanted = [&](const std::string& name) { return wanted.contains(name); };
      // A pull request shows annotations only beside the lines that it changes.
      const bool is_new = !old_lines.contains(Trim(line));
      const std::tuple<bool, size_t, bool> merit = {
          is_new, is_new ? std::ranges::count_if(names, is_wanted) : 0,
          !is_new && (names.contains("extends") || names.contains("import"))};
      if (names.empty() || (best.line != 0 && merit <= best_merit)) continue;
      best = {file.path, number, 1};
      best_merit = merit;
    }
  }
  return FromRepositoryRoot(best);
}

}  // namespace trampc
