// Runs what the manual shows. A block fenced as "LANGUAGE file=NAME" is that file. In a `console`
// block, "$ " begins a command, and a line of "..." in its output stands for any lines.
#include <doctest/doctest.h>

#include <algorithm>
#include <cctype>
#include <regex>
#include <set>
#include <span>
#include <vector>

#include "compiler/source/text.h"
#include "tests/support/markdown.h"
#include "tests/support/shell.h"

namespace trampc::testing {
namespace {
namespace fs = std::filesystem;

using Lines = std::span<const std::string_view>;

// The README, and every page under docs/.
std::vector<fs::path> Pages() {
  std::vector<fs::path> pages = {"README.md"};
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator("docs")) {
    if (entry.path().extension() == ".md") pages.push_back(entry.path());
  }
  std::ranges::sort(pages);
  return pages;
}

// tests/diff runs the first two, and tests/runtime the third.
bool IsRunElsewhere(const fs::path& page) {
  return page == "docs/guide/diff.md" || page == "docs/reference/pictures.md" ||
         page == "docs/guide/runtime.md";
}

// A page without its fenced blocks.
std::string Prose(const fs::path& page) {
  const std::string text = ReadText(page);
  std::string prose;
  bool is_inside = false;
  for (const std::string_view line : Split(text, '\n')) {
    if (line.starts_with("```")) {
      is_inside = !is_inside;
    } else if (!is_inside) {
      prose.append(line).append("\n");
    }
  }
  return prose;
}

// The TARGET of each "[text](TARGET)" that is not a URL.
std::vector<std::string> RelativeLinks(const fs::path& page) {
  const std::string prose = std::regex_replace(Prose(page), std::regex("`[^`\n]*`"), "");
  const std::regex link(R"(\]\(([^):]+)\))");
  std::vector<std::string> targets;
  for (std::sregex_iterator match(prose.begin(), prose.end(), link), end; match != end; ++match)
    targets.push_back(match->str(1));
  return targets;
}

// As GitHub makes them from the headings.
std::set<std::string> Anchors(const fs::path& page) {
  const std::string prose = Prose(page);
  std::set<std::string> anchors;
  for (const std::string_view line : Split(prose, '\n')) {
    if (!line.starts_with('#')) continue;
    std::string anchor;
    for (const unsigned char c : Trim(line.substr(line.find(' ') + 1))) {
      if (c == ' ') anchor += '-';
      if (std::isalnum(c) || c == '-' || c == '_') anchor += static_cast<char>(std::tolower(c));
    }
    std::string unique = anchor;
    for (int repeat = 1; !anchors.insert(unique).second; ++repeat)
      unique = anchor + "-" + std::to_string(repeat);
  }
  return anchors;
}

// The line numbers of a listing move with every edit to a spec, so they are not compared.
std::string_view WithoutLineNumber(std::string_view line) {
  if (line.starts_with("specs/") && Contains(line, ": error: ")) return line.substr(line.find(' '));
  const std::string_view rest = line.substr(0, line.find_last_not_of("0123456789") + 1);
  return rest.ends_with(".tramp:") ? rest : line;
}

bool Matches(Lines shown, Lines actual) {
  if (shown.empty()) return actual.empty();
  if (actual.empty()) return shown.size() == 1 && shown[0] == "...";
  if (shown[0] != "...")
    return WithoutLineNumber(shown[0]) == WithoutLineNumber(actual[0]) &&
           Matches(shown.subspan(1), actual.subspan(1));
  return Matches(shown.subspan(1), actual) || Matches(shown, actual.subspan(1));
}

void RunSession(const Scratch& scratch, const std::string& session) {
  const std::vector<std::string_view> lines = Split(Trim(session), '\n');
  for (auto line = lines.begin(); line != lines.end();) {
    REQUIRE(line->starts_with("$ "));
    std::string command(line++->substr(2));
    while (command.ends_with('\\')) command.append("\n").append(*line++);
    const auto next = std::find_if(line, lines.end(),
                                   [](std::string_view text) { return text.starts_with("$ "); });
    const Lines shown(line, next);
    const Outcome outcome = scratch.Run("{ " + command + "\n} 2>&1");
    std::vector<std::string_view> actual = Split(outcome.out, '\n');
    actual.pop_back();
    INFO("$ ", command, "\n", outcome.out);
    CHECK(Matches(shown, actual));
    const auto tells_of_failure = [](std::string_view text) {
      return Contains(text, "error: ") || Contains(text, "mismatch: ") ||
             Contains(text, "refused: ");
    };
    CHECK((outcome.status != 0) == std::ranges::any_of(shown, tells_of_failure));
    line = next;
  }
}

TEST_CASE("the commands print what the pages show") {
  int sessions = 0;
  for (const fs::path& page : Pages()) {
    if (IsRunElsewhere(page)) continue;
    INFO(page.string());
    const Scratch scratch;
    scratch.Run(R"(for it in cli/trampc examples runtime specs tests; do ln -s "$ROOT/$it"; done)");
    for (const auto& [info, text] : FencedBlocks(ReadText(page))) {
      if (info == "console") {
        RunSession(scratch, text);
        ++sessions;
      } else if (const size_t at = info.find("file="); at != std::string::npos) {
        const std::string name = info.substr(at + 5);
        if (fs::exists(name)) {
          CHECK(text == ReadText(name));
        } else {
          scratch.Write(name, text);
        }
      }
    }
  }
  CHECK(sessions >= 20);
}

TEST_CASE("every example of the language reference resolves") {
  int examples = 0;
  for (const FencedBlock& block : FencedBlocks(ReadText("docs/reference/language.md"))) {
    if (block.info != "tramp") continue;
    const Scratch scratch;
    scratch.Write("a.tramp", block.text);
    const Outcome outcome = scratch.Run("trampc layout a.tramp --cases /dev/null");
    CHECK_MESSAGE(outcome.status == 0, outcome.err);
    ++examples;
  }
  CHECK(examples >= 8);
}

TEST_CASE("the README links to every page") {
  const std::vector<std::string> links = RelativeLinks("README.md");
  for (const fs::path& page : Pages()) {
    const bool is_linked = std::ranges::find(links, page.string()) != links.end();
    if (page != "README.md") CHECK_MESSAGE(is_linked, page.string());
  }
}

TEST_CASE("every relative link leads to a file, and to a heading if it names one") {
  // Pages link to sources that are not among the test's data. Bazel's README.md is a symbolic link
  // into the checkout, which has them all.
  const fs::path checkout = fs::canonical("README.md").parent_path();
  for (const fs::path& page : Pages()) {
    for (const std::string& link : RelativeLinks(page)) {
      INFO(page.string(), " links to ", link);
      const size_t hash = link.find('#');
      const fs::path target =
          checkout / (hash == 0 ? page : page.parent_path() / link.substr(0, hash));
      CHECK(fs::exists(target));
      if (hash != std::string::npos && fs::is_regular_file(target))
        CHECK(Anchors(target).contains(link.substr(hash + 1)));
    }
  }
}

}  // namespace
}  // namespace trampc::testing
