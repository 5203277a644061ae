#include "compiler/syntax/format.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <random>

#include "compiler/source/text.h"
#include "tests/support/shell.h"

namespace trampc::testing {
namespace {

std::string Format(std::string_view text) {
  return syntax::Format({"test.tramp", std::string(text)});
}

void CheckFormat(std::string_view text, const std::string& expected) {
  CHECK(Format(text) == expected);
  CHECK(Format(expected) == expected);
}

std::vector<std::string> BundledTexts() {
  std::vector<std::string> texts;
  for (const auto& entry : std::filesystem::recursive_directory_iterator("specs")) {
    if (entry.path().extension() == ".tramp") texts.push_back(ReadText(entry.path()));
  }
  REQUIRE(texts.size() > 10);
  std::ranges::sort(texts);
  return texts;
}

// Changes the blanks outside strings and comments, the line ends and the number of blank lines.
std::string Mangle(std::string_view text, std::mt19937& random) {
  const auto pick = [&](std::initializer_list<const char*> choices) {
    return choices.begin()[random() % choices.size()];
  };
  const std::string line_end = pick({"\n", "\r\n"});
  std::string mangled = pick({"", "\xef\xbb\xbf", "\n\n"});
  for (const std::string_view line : Split(text, '\n')) {
    const size_t verbatim = std::min(line.size(), line.find_first_of("\"#"));
    mangled += pick({"", " ", "\t"});
    for (const char letter : line.substr(0, verbatim)) {
      const bool takes_blanks =
          std::string_view(" ,:()[]{}").find(letter) != std::string_view::npos;
      if (takes_blanks) mangled += pick({"", "", " ", "\t "});
      mangled += letter;
    }
    mangled.append(line.substr(verbatim)).append(pick({"", "  "})).append(line_end);
    if (line.empty()) mangled += pick({"", "\n"});
  }
  return mangled;
}

TEST_CASE("fmt aligns the columns of a frame") {
  CheckFormat(
      "frame{link:u64[2]# up\n-----rbp----\nret : u64 if a or b # out\n\n\ncookies:u64[ n+1 ] if "
      "n>0 aligned 16;gap:pad to 16 plus 8}",
      R"(frame {
  link:    u64[2]                 # up
  --- rbp ---
  ret:     u64         if a or b  # out

  cookies: u64[n + 1]  if n > 0  aligned 16
  gap:     pad to 16 plus 8
}
)");
}

TEST_CASE("fmt aligns runs of lets, inputs and one-line blocks") {
  CheckFormat(
      "let a=1\nlet long(x,y)=-x..y\n\nlet b=.c?&d:[1,2]\ninput i:bool\ninput jj:u64=0\nblock "
      "a{nop 1;ret;}\nblock bcd(){\n\n}\n",
      R"(let a          = 1
let long(x, y) = -x..y

let b = .c ? &d : [1, 2]
input i:  bool
input jj: u64 = 0
block a     { nop 1; ret }
block bcd() {}
)");
}

TEST_CASE("fmt indents statements, labels, comments and continued lines") {
  CheckFormat(R"(block main { # why
if a { x;y
}
else{jne . near out}
else_label:
   # before
call f(1,
2)->ret
  # last

}
require r: a and
   # inside
b
else E "no {}",n
let l = [
1,
]
   # the end)",
              R"(block main {  # why
  if a {
    x
    y
  } else { jne.near out }
else_label:
  # before
  call f(1,
         2) -> ret
  # last
}
require r: a and
  # inside
  b
  else E "no {}", n
let l = [
  1,
]
# the end
)");
}

TEST_CASE("fmt keeps apart what would otherwise run together") {
  CheckFormat("let a = - - -1\n", "let a = - - -1\n");
  CheckFormat("block b {\nor; x; \"s\" holds y\n}", "block b {\n  or;\n  x;\n  \"s\" holds y\n}\n");
  CheckFormat(" \n;\n", "");
}

TEST_CASE("fmt gives one layout however a bundled spec is spaced") {
  std::mt19937 random(8);
  for (const std::string& text : BundledTexts()) CheckFormat(Mangle(text, random), Format(text));
}

TEST_CASE("fmt keeps comments and is idempotent wherever lines are broken") {
  std::mt19937 random(8);
  size_t parsed = 0;
  for (const std::string& original : BundledTexts()) {
    std::string text = original.substr(0, original.find("\n\n", 600));
    for (int i = 0; i < 30; ++i) {
      std::string changed = text;
      const size_t at = std::min(text.size(), text.find_first_of(" \n)]}", random() % text.size()));
      changed.insert(at, std::array{"\n", " # é\n", "\n\n# é\n", ";"}[random() % 4]);
      std::string formatted;
      try {
        formatted = Format(changed);
      } catch (const InputError& error) {
        // It must be the input that does not parse, not the output.
        CHECK(Contains(changed, error.diagnostic().location.source_line));
        continue;
      }
      ++parsed;
      text = changed;
      REQUIRE(Format(formatted) == formatted);
      CHECK(std::ranges::count(formatted, '#') == std::ranges::count(text, '#'));
    }
  }
  CHECK(parsed > 100);
}

TEST_CASE("a formatted copy of the specs emits the same code") {
  const Outcome outcome = Scratch().Run(R"(set -e
    cp -rL "$ROOT/specs" . && chmod -R u+w specs && sed -i 's/^ */ /' specs/*/*.tramp
    trampc fmt specs/*/*.tramp && trampc fmt --check specs/*/*.tramp
    trampc verify specs/linux/linux-7.0.tramp --cases "$ROOT/tests/golden/7.0.13.jsonl")");
  CHECK(outcome.status == 0);
  CHECK(outcome.out == "18 of 18 cases match linux-7.0\n");
}

TEST_CASE("fmt reports each file, and leaves alone those that it cannot read") {
  const Scratch scratch;
  scratch.Write("good.tramp", "let a = 1\n");
  scratch.Write("loose.tramp", "let a = 1\nlet b=2\n");
  scratch.Write("bad.tramp", "let  a = (\n");

  const Outcome checked = scratch.Run("trampc fmt --check good.tramp loose.tramp");
  CHECK(checked.status == 1);
  CHECK(checked.out == "loose.tramp:2:6: not formatted; `trampc fmt` rewrites it\n");
  CHECK(scratch.Run("cat loose.tramp | trampc fmt -").out == "let a = 1\nlet b = 2\n");
  CHECK(scratch.Read("loose.tramp") == "let a = 1\nlet b=2\n");

  const Outcome written = scratch.Run("trampc fmt bad.tramp loose.tramp");
  CHECK(written.status == 1);
  CHECK(written.err.starts_with("bad.tramp:1:10: error: `(` is never closed"));
  CHECK(scratch.Read("bad.tramp") == "let  a = (\n");
  CHECK(scratch.Read("loose.tramp") == "let a = 1\nlet b = 2\n");
  CHECK(scratch.Run("trampc fmt absent.tramp").status == 2);
  CHECK(Contains(scratch.Run("yes '# long' | head -c 2000000 | trampc fmt -").err, "[limit]"));
}

}  // namespace
}  // namespace trampc::testing
