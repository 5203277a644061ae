#include "cli/header_source.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <fnmatch.h>

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "compiler/abi/header.h"
#include "compiler/source/text.h"

namespace trampc::cli {
namespace {

class SkippedFunctions {
 public:
  void Add(const std::string& reason, const std::string& name) { names_[reason].push_back(name); }

  // A line for each reason, the commonest first.
  std::vector<std::string> Lines() const {
    constexpr size_t kNamesShown = 12;
    std::vector<std::pair<std::string, std::vector<std::string>>> groups(names_.begin(),
                                                                         names_.end());
    std::ranges::stable_sort(groups, std::greater(),
                             [](const auto& group) { return group.second.size(); });
    std::vector<std::string> lines;
    lines.reserve(groups.size());
    for (const auto& [reason, names] : groups) {
      const std::span shown(names.data(), std::min(names.size(), kNamesShown));
      lines.push_back(
          OneLine(fmt::format("skipped {}, because {}: {}{}", names.size(), reason,
                              fmt::join(shown, ", "), shown.size() < names.size() ? ", ..." : "")));
    }
    return lines;
  }

 private:
  std::map<std::string, std::vector<std::string>> names_;
};

Header ReadChosen(const Arguments& arguments) {
  const std::vector<std::string>& globs = arguments.All("--function");
  std::set<std::string> unmatched(globs.begin(), globs.end());
  const auto chooses = [&](const std::string& name, bool is_own) {
    const auto matches = [&](const std::string& glob) {
      return fnmatch(glob.c_str(), name.c_str(), 0) == 0;
    };
    std::erase_if(unmatched, matches);
    return (globs.empty() ? is_own : std::ranges::any_of(globs, matches)) &&
           std::ranges::none_of(arguments.All("--exclude"), matches);
  };
  const std::string path = arguments.One("--header");
  Header header = ReadHeader({path, CompilerFlags(arguments), UsualCompiler(arguments), chooses});
  if (!unmatched.empty())
    throw InputError({"unknown-function",
                      {path},
                      fmt::format("no function matches `{}`", Clip(*unmatched.begin()))});
  if (header.functions.empty()) {
    throw InputError({"unknown-function",
                      {path},
                      arguments.Has("--exclude")
                          ? "--exclude leaves no function"
                          : "the header itself declares no function; --function chooses among "
                            "those that it includes"});
  }
  return header;
}

}  // namespace

Unwrappable::Unwrappable(const Location& location, const std::string& function,
                         const std::string& why)
    : Unwrappable({"unwrappable", location,
                   fmt::format("`{}` cannot have a trampoline, because {}", Clip(function), why)},
                  why) {}

std::string UsualCompiler(const Arguments& arguments) {
  const std::string compiler = arguments.One("--compiler");
  return compiler == "gcc" ? compiler : compiler.starts_with("clang") ? "clang" : "cc";
}

std::string CompilerFlags(const Arguments& arguments) {
  return fmt::to_string(fmt::join(arguments.All("--cflags"), " "));
}

void ForEachFunctionOfHeader(const Arguments& arguments,
                             const std::function<void(const Signature&)>& visit) {
  const Location location{arguments.One("--header")};
  const Header header = ReadChosen(arguments);
  arguments.included_files->insert(arguments.included_files->end(), header.files.begin(),
                                   header.files.end());
  SkippedFunctions skipped;
  size_t taken = 0;
  for (const auto& [signature, obstacle] : header.functions) {
    try {
      if (!obstacle.empty()) throw Unwrappable(location, signature.name, obstacle);
      visit(signature);
      ++taken;
    } catch (const Unwrappable& error) {
      if (std::ranges::count(arguments.All("--function"), signature.name) > 0) throw;
      skipped.Add(error.reason, signature.name);
    }
  }
  if (taken == 0) {
    Diagnostic diagnostic{"unwrappable", location, "every function is skipped"};
    for (std::string& line : skipped.Lines()) diagnostic.notes.push_back({{}, std::move(line)});
    throw InputError(diagnostic);
  }
  if (taken == header.functions.size()) return;
  fmt::print(stderr, "trampc: note: took {} of the {} functions of {}\n  {}\n", taken,
             header.functions.size(), OneLine(location.file), fmt::join(skipped.Lines(), "\n  "));
}

}  // namespace trampc::cli
