#include <doctest/doctest.h>
#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <set>

#include "compiler/machine/checks.h"
#include "tests/support/shell.h"
#include "tests/support/short_run.h"

namespace trampc::testing {
namespace {

TEST_CASE("each check's failing example fails it alone, and its corrected example passes") {
  const Scratch scratch;
  const std::string list = scratch.Run("trampc explain").out;
  size_t index = 0;
  for (const std::string_view check : kCheckNames) {
    if (IsLeftOut(index++)) continue;
    const std::string name(check);
    CAPTURE(name);
    CHECK(Contains("\n" + list, "\n" + name + " "));
    const Outcome described = scratch.Run("trampc explain " + name);
    REQUIRE(described.status == 0);
    CHECK(Contains(described.out, "\n  > "));

    const bool needs_types =
        scratch
            .Run("trampc explain " + name + " --show types -o t.c && test -s t.c && cc -g -c t.c")
            .status == 0;
    const auto check_example = [&](const char* which) {
      return scratch.Run(
          fmt::format("trampc explain {} --show {} -o a.tramp && trampc fmt --check a.tramp && "
                      "trampc check a.tramp --format json {}",
                      name, which, needs_types ? "--types t.o" : ""));
    };
    const Outcome failing = check_example("failing");
    INFO(failing.out, failing.err);
    CHECK(failing.status == 1);
    std::set<std::string> found;
    const auto report = nlohmann::json::parse(failing.out);
    for (const auto& finding : report.at("findings"))
      found.insert(finding.at("check").get<std::string>());
    CHECK(found == std::set{name});

    const Outcome corrected = check_example("corrected");
    INFO(corrected.out, corrected.err);
    CHECK(corrected.status == 0);
    CHECK(nlohmann::json::parse(corrected.out).at("warnings").empty());
  }
}

TEST_CASE("explain suggests the check that was meant") {
  const Outcome outcome = Scratch().Run("trampc explain unwriten");
  CHECK(outcome.status == 2);
  CHECK(Contains(outcome.err, "did you mean `unwritten`?"));
}

}  // namespace
}  // namespace trampc::testing
