#include "cli/depfile.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "cli/header_source.h"
#include "cli/libraries.h"
#include "cli/load_spec.h"
#include "cli/output.h"
#include "compiler/source/c_compiler.h"
#include "compiler/source/text.h"

namespace trampc::cli {
namespace {

// Make and Ninja 1.11 must both read it back. Make takes `%` for a pattern and `a(b)` for a member
// of an archive, and Ninja ends a path at most other punctuation.
bool CanBeNamed(const std::string& path) {
  const auto is_control = [](unsigned char c) { return c < ' ' || c == 0x7f; };
  return path.find_first_of("\\;=|&'\"?*<>^`%") == path.npos &&
         std::ranges::none_of(path, is_control) && !path.starts_with('~') && !path.ends_with(')') &&
         !path.ends_with(':');
}

std::string Escaped(const std::string& given) {
  // The trouble may lie in a folder that holds the whole build.
  const std::string path = CanBeNamed(given) ? given : std::filesystem::proximate(given).string();
  if (!CanBeNamed(path))
    throw UsageError(fmt::format("a depfile cannot name `{}`", OneLine(given)));
  std::string text;
  for (const char c : path) {
    if (c == ' ' || c == '#' || c == ':') text += '\\';
    text.append(c == '$' ? 2 : 1, c);
  }
  return text;
}

std::string FormatDepfile(const Spec& spec, const Arguments& arguments) {
  const std::string target = arguments.One("--output");
  if (target.empty() || target == "-") throw UsageError("--depfile needs -o");
  std::vector<std::string> paths;
  // What is bundled changes only with trampc itself.
  if (NamesSpecFile(arguments.One("SPEC"))) {
    for (const SourceFile& file : spec.files) {
      if (std::filesystem::exists(file.path)) paths.push_back(file.path);
    }
  }
  for (const char* option : {"--cases", "--signatures", "--types", "--with"}) {
    for (const std::string& path : arguments.All(option)) {
      if (path != "-") paths.push_back(path);
    }
  }
  std::ranges::copy(FilesOfLibraries(arguments.All("--library")), std::back_inserter(paths));
  for (const std::string& word : SplitWords(CompilerFlags(arguments))) {
    // The compiler reads more flags from such a file.
    if (word.starts_with('@') && std::filesystem::exists(word.substr(1)))
      paths.emplace_back(word.substr(1));
  }
  paths.insert(paths.end(), arguments.included_files->begin(), arguments.included_files->end());
  std::set<std::string> seen;
  std::erase_if(paths, [&](const std::string& path) { return !seen.insert(path).second; });
  std::string rule = Escaped(target) + ":";
  std::string empty_rules;  // With these, Make does not stop at a file that has since gone.
  for (const std::string& path : paths) {
    rule += " \\\n  " + Escaped(path);
    empty_rules += Escaped(path) + ":\n";
  }
  return rule + "\n" + empty_rules;
}

}  // namespace

void WriteDepfile(const Spec& spec, const Arguments& arguments) {
  if (!arguments.Has("--depfile")) return;
  Output depfile(arguments.One("--depfile"));
  depfile.Write(FormatDepfile(spec, arguments));
  depfile.Commit();
}

}  // namespace trampc::cli
