// swept/RELEASE.jsonl holds a few of the cases that tools/sweep/sweep read from that release.
#include <doctest/doctest.h>

#include "compiler/source/text.h"
#include "tests/support/shell.h"

namespace trampc::testing {
namespace {

Outcome Verify(std::string_view spec, const std::string& release) {
  return Scratch().Run("trampc verify " + std::string(spec) +
                       " --cases \"$ROOT\"/tests/capture/swept/" + release + ".jsonl");
}

// The spec that `trampc specs` lists as confirmed on the release, or nothing.
std::string_view SpecOf(std::string_view table, const std::string& release) {
  for (const std::string_view row : Split(table, '\n')) {
    if (Contains(std::string(row) + ",", " " + release + ",")) return row.substr(0, row.find(' '));
  }
  return "";
}

TEST_CASE("each swept release matches the spec that claims it") {
  const std::string table = Scratch().Run("trampc specs").out;
  int releases = 0;
  for (const auto& file : std::filesystem::directory_iterator("tests/capture/swept")) {
    const std::string release = file.path().stem();
    const Outcome outcome = Verify(SpecOf(table, release), release);
    CHECK_MESSAGE(outcome.status == 0, release, ": ", outcome.out, outcome.err);
    ++releases;
  }
  CHECK(releases >= 9);
}

TEST_CASE("the releases with specs of their own do not match the neighbouring specs") {
  for (const auto& [spec, release] : {std::pair{"linux-6.1", "6.1.192"},
                                      {"linux-6.1.192", "6.1.190"},
                                      {"linux-7.1", "7.2.6"},
                                      {"linux-7.2", "7.2.9"}}) {
    const Outcome outcome = Verify(spec, release);
    CHECK_MESSAGE(Contains(outcome.out, "mismatch"), outcome.out, outcome.err);
  }
}

}  // namespace
}  // namespace trampc::testing
