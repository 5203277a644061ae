// What users stored and scripted with each release still works. README.md describes the samples.
#include <doctest/doctest.h>

#include <nlohmann/json.hpp>

#include "compiler/source/text.h"
#include "tests/support/shell.h"

namespace trampc::testing {
namespace {
namespace fs = std::filesystem;
using nlohmann::json;

// An array's items are judged by its first, since their number is no promise.
void CheckFields(const json& stored, const json& now, const std::string& path) {
  CAPTURE(path);
  REQUIRE(std::string(now.type_name()) == stored.type_name());
  if (stored.is_array() && !stored.empty()) {
    REQUIRE(!now.empty());
    CheckFields(stored[0], now[0], path + "[0]");
  }
  if (!stored.is_object()) return;
  for (const auto& field : stored.items())
    CheckFields(field.value(), now.value(field.key(), json()), path + "." + field.key());
}

TEST_CASE("the samples of every release") {
  int outputs = 0;
  for (const fs::directory_entry& release : fs::directory_iterator("tests/frozen")) {
    if (!release.is_directory()) continue;
    const Scratch scratch;
    scratch.Output("cp -rL \"$ROOT\"/" + ShellQuote(release.path().string()) + "/. .");
    scratch.Output("sha256sum --quiet -c SHA256SUMS >&2");
    scratch.Output("sh -ex uses");
    for (const fs::directory_entry& file : fs::directory_iterator(release)) {
      if (file.path().extension() != ".fields") continue;
      const std::string text = ReadText(file);
      const std::vector<std::string_view> lines = Split(text, '\n');
      const Outcome outcome = scratch.Run(std::string(lines.at(0)) + " | head -n 1");
      CheckFields(json::parse(lines.at(1)), json::parse(outcome.out), file.path());
      ++outputs;
    }
  }
  CHECK(outputs > 0);
}

}  // namespace
}  // namespace trampc::testing
