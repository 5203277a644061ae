// Runs every .test file under this folder. docs/reference/building.md describes the format.
#include <doctest/doctest.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <regex>
#include <set>
#include <vector>

#include "compiler/source/text.h"
#include "tests/support/shell.h"
#include "tests/support/short_run.h"

namespace trampc::testing {
namespace {
namespace fs = std::filesystem;

constexpr std::string_view kMarker = "=== ";

struct Section {
  std::string heading;  // What follows the marker; empty for the comment that opens a file.
  std::string body;
};

std::vector<Section> ReadSections(std::string_view text) {
  std::vector<Section> sections(1);
  if (text.ends_with('\n')) text.remove_suffix(1);
  for (const std::string_view line : Split(text, '\n')) {
    if (sections.back().heading.ends_with('\\')) {
      sections.back().heading.append("\n").append(line);
    } else if (line.starts_with(kMarker)) {
      sections.push_back({std::string(line.substr(kMarker.size()))});
    } else {
      sections.back().body.append(line).append("\n");
    }
  }
  return sections;
}

std::string Render(const std::string& heading, const std::string& body) {
  const bool is_whole = body.empty() || body.ends_with('\n');
  return std::string(kMarker) + heading + "\n" + body + (is_whole ? "" : " (no newline)\n");
}

// The test's text as it should be, given what its commands do now.
std::string Replay(const fs::path& test) {
  const bool must_fail = test.filename().string().starts_with("fail_");
  const Scratch scratch;
  std::string text;
  int commands = 0;
  for (const Section& section : ReadSections(ReadText(test))) {
    const std::string& heading = section.heading;
    const std::string& body = section.body;
    INFO(heading);
    if (heading.empty()) {
      text += body;
    } else if (heading.starts_with("file ")) {
      scratch.Write(heading.substr(5), body);
      text += Render(heading, body);
    } else if (heading.starts_with("$ ")) {
      const Outcome outcome = scratch.Run(heading.substr(2));
      INFO(outcome.err);
      CHECK_MESSAGE(
          (must_fail ? outcome.status == 1 || outcome.status == 2 : outcome.status == 0),
          "commands exit with 1 or 2 in a fail_ file, and with 0 in any other; this gave ",
          outcome.status);
      text += Render(heading, outcome.out);
      if (!outcome.err.empty()) text += Render("stderr", outcome.err);
      if (outcome.status != 0) text += Render("status " + std::to_string(outcome.status), "");
      ++commands;
    } else {
      REQUIRE((heading == "stderr" || heading.starts_with("status ")));
    }
  }
  CHECK(commands > 0);
  return text;
}

std::set<fs::path> FindFiles(const fs::path& folder, std::string_view extension) {
  std::set<fs::path> paths;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.path().extension() == extension) paths.insert(entry.path());
  }
  return paths;
}

TEST_CASE("file tests") {
  const char* update = std::getenv("TRAMPC_UPDATE");
  const std::set<fs::path> tests = FindFiles("tests/files", ".test");
  REQUIRE(!tests.empty());
  size_t kernel_bugs = 0;  // Each takes a whole search of a Linux spec.
  for (const fs::path& test : tests) {
    if (update != nullptr && !Contains(test.string(), update)) continue;
    if (test.parent_path().filename() == "history" && IsLeftOut(kernel_bugs++)) continue;
    INFO(test.string());
    const std::string actual = Replay(test);
    if (actual == ReadText(test)) continue;
    if (update != nullptr) {
      std::ofstream(test, std::ios::binary) << actual;
      continue;
    }
    const Scratch scratch;
    scratch.Write("actual", actual);
    FAIL_CHECK(scratch.Run("diff -u " + ShellQuote(fs::absolute(test).string()) + " actual").out,
               "If this change is right, run tests/files/update.");
  }
}

TEST_CASE("every diagnostic code in the sources is expected by a file test") {
  std::string expectations;
  for (const fs::path& test : FindFiles("tests/files", ".test")) expectations += ReadText(test);
  const std::regex raised(R"re(\b(?:[Ff]ail|InputError|MissingInput)\(\s*\{?"([a-z-]+)",)re");
  std::set<std::string> codes;
  for (const fs::path& source : FindFiles(".", ".cc")) {
    if (Contains(source.string(), "compiler/abi/")) continue;  // tests/abi has those.
    const std::string text = ReadText(source);
    for (std::sregex_iterator match(text.begin(), text.end(), raised), end; match != end; ++match) {
      if (!codes.insert(match->str(1)).second) continue;
      CHECK_MESSAGE(Contains(expectations, " [" + match->str(1) + "]\n"), "no file test shows [",
                    match->str(1), "] of ", source.string());
    }
  }
  CHECK(codes.contains("syntax"));
  CHECK(codes.contains("missing-address"));
}

}  // namespace
}  // namespace trampc::testing
