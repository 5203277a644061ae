// A short, seeded run of the fuzz targets, on damaged copies of their seeds.
#include <doctest/doctest.h>

#include <random>
#include <set>

#include "tests/fuzz/targets.h"
#include "tests/support/shell.h"

namespace trampc::testing {
namespace {
namespace fs = std::filesystem;

constexpr int kCopies = 100;

std::string Damage(std::string text, std::mt19937& random) {
  const size_t at = random() % text.size();
  const size_t length = 1 + random() % 8;
  switch (random() % 4) {
    case 0: return text.erase(at, length);
    case 1: return text.insert(at, text.substr(random() % text.size(), length));
    case 2: return text.insert(at, "9223372036854775807");
    default: return text.replace(at, 1, 1, static_cast<char>(random()));
  }
}

void Exercise(const std::string& name, bool (*target)(std::string_view)) {
  std::mt19937 random(1);
  std::set<bool> verdicts;
  for (const fs::path& seed :
       std::set<fs::path>(fs::directory_iterator("tests/fuzz/seeds/" + name), {})) {
    const std::string text = ReadText(seed);
    CHECK_MESSAGE(target(text), seed);
    for (int i = 0; i < kCopies; ++i) {
      const std::string damaged = Damage(text, random);
      CAPTURE(damaged);
      CHECK_NOTHROW(verdicts.insert(target(damaged)));
    }
  }
  CHECK(verdicts.size() == 2);
}

TEST_CASE("specs") { Exercise("spec", FuzzSpec); }
TEST_CASE("prototypes") { Exercise("prototype", FuzzPrototype); }
TEST_CASE("hook lists") { Exercise("hooks", FuzzHooks); }
TEST_CASE("case files") { Exercise("cases", FuzzCases); }

}  // namespace
}  // namespace trampc::testing
