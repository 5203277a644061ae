// Specs and case files, saved as different editors and tools save them, give the kernel's bytes.
#include <doctest/doctest.h>

#include <random>

#include "compiler/source/text.h"
#include "tests/support/shell.h"

namespace trampc::testing {
namespace {
namespace fs = std::filesystem;

// Changes only what is between tokens. JSON may also break its lines after any punctuation.
std::string Resave(std::string_view text, bool is_json, std::mt19937& random) {
  const std::string newline = random() % 2 == 0 ? "\r\n" : "\n";
  const bool breaks_lines = is_json && random() % 3 != 0;
  std::string saved = random() % 2 == 0 ? "\xef\xbb\xbf" : "";
  bool is_quoted = false;
  for (const char letter : Trim(text)) {
    if (letter == '"') is_quoted = !is_quoted;
    if (letter == '\n') {
      is_quoted = false;
      if (random() % 4 == 0) saved += is_json ? " \t" : " # d\u00e9j\u00e0 \"vu {";
      saved += random() % 4 == 0 ? newline + newline : newline;
      continue;
    }
    saved += letter == ' ' && !is_quoted && random() % 3 == 0 ? '\t' : letter;
    if (breaks_lines && !is_quoted && Contains("{[,:", std::string(1, letter)))
      saved += newline + std::string(random() % 3, ' ');
  }
  return random() % 2 == 0 ? saved + newline : saved;
}

TEST_CASE("line ends, byte order marks, tabs, comments and pretty-printing change nothing") {
  const std::string captures = ReadText("tests/golden/7.3.8.jsonl");
  const std::string count = std::to_string(Split(Trim(captures), '\n').size());
  const std::string summary = count + " of " + count + " cases match linux-7.3.6\n";
  for (unsigned seed = 1; seed <= 8; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    const Scratch scratch;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator("specs")) {
      if (entry.path().extension() == ".tramp")
        scratch.Write(entry.path(), Resave(ReadText(entry.path()), false, random));
    }
    std::string array = "[";
    for (const std::string_view line : Split(Trim(captures), '\n')) array.append(line).append(",");
    array.back() = ']';
    scratch.Write("cases", Resave(seed % 2 == 0 ? array : captures, true, random));
    const Outcome outcome =
        scratch.Run("trampc verify specs/linux/linux-7.3.6.tramp --cases cases");
    CHECK_MESSAGE(outcome.out == summary, outcome.err);
  }
}

TEST_CASE("lists of prototypes and of accepted breaks, with any line end") {
  for (const std::string end : {"\n", "\r\n", "\r"}) {
    const Scratch scratch;
    const auto save = [&](const char* name, std::initializer_list<const char*> lines) {
      std::string text = "\xef\xbb\xbf";
      for (const char* line : lines) text.append(line).append(end);
      scratch.Write(name, text);
    };
    save("my list", {"// d\u00e9j\u00e0", "int\tcaf\u00e9(int)", "", "void g(void)"});
    CHECK(
        scratch.Output(
            "trampc emit userspace --signatures 'my list' --hooks fentry=h --format wrap-flags") ==
        "--wrap=caf\u00e9\n--wrap=g\n");
    save("accepted", {"# d\u00e9j\u00e0", "perf-event-4.9\taddr: unused"});
    CHECK(scratch.Run("trampc diff perf-event-4.17 perf-event-4.9 --accepted accepted").status ==
          0);
  }
}

TEST_CASE("hex may be in upper case, and a string may hold brackets and quotes") {
  const Outcome outcome = Scratch().Run(
      R"(sed -E 's/"(0x)?[0-9a-f]{8,}"/\U&/g; s/"id":"/&}\\"]{\\\\/' "$ROOT"/tests/golden/7.0.13.jsonl |
         trampc verify linux-7.0 --cases -)");
  CHECK_MESSAGE(outcome.status == 0, outcome.err);
}

}  // namespace
}  // namespace trampc::testing
