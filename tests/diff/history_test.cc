// The history of the Linux trampoline. A pair is slow to compare, so all is asked of one run.
#include <doctest/doctest.h>

#include <nlohmann/json.hpp>

#include "compiler/report/diff_report.h"
#include "compiler/source/text.h"
#include "specs/bundled.h"
#include "tests/diff/reports.h"
#include "tests/diff/witnesses.h"
#include "tests/support/shell.h"
#include "tests/support/short_run.h"

namespace trampc::testing {
namespace {

// The reports on two releases, whose witnesses must be real.
struct Comparison {
  Comparison(const char* from, const char* to) {
    const Review review{"",
                        {DiffSpecs(FindBundledSpec(from).value(), FindBundledSpec(to).value(),
                                   {.is_quick = IsShortRun()})}};
    CheckWitnesses(review.diffs[0], review.diffs[0].changes);
    json = nlohmann::json::parse(FormatDiffJson(review, {}));
    text = FormatDiffText(review, {});
  }

  nlohmann::json json;
  std::string text;
};

TEST_CASE("sessions were merged with another func_meta than was posted" *
          doctest::skip(IsShortRun())) {
  const Comparison merged("linux-fsession-v5", "linux-7.0");
  CHECK(Subjects(merged.json, "breaking") ==
        Names{"func_meta.cookie_index", "func_meta.is_return"});
  CHECK(merged.json["exhaustive"] == true);
}

TEST_CASE("the report on sessions fits a mail" * doctest::skip(IsShortRun())) {
  const std::string report = Comparison("linux-6.19", "linux-7.0").text;
  INFO(report);
  CHECK(Split(report, '\n').size() <= 40);
  CheckFitsMail(report);
  for (const char* part :
       {"`cookies`", "`func_meta.is_return`", "`func_meta.cookie_index`", "fsession+cookie"})
    CHECK(Contains(report, part));
}

TEST_CASE("7.1 changed nothing, and 7.2 refuses more" * doctest::skip(IsShortRun())) {
  CHECK(Comparison("linux-7.0", "linux-7.1").json["verdict"] == "identical");
  CHECK(Subjects(Comparison("linux-7.1", "linux-7.2").json, "breaking") ==
        Names{"few_programs", "few_words", "narrow_result"});
}

TEST_CASE("the fix in 7.3.6 is compatible") {
  const Comparison fixed("linux-7.3", "linux-7.3.6");
  CHECK(fixed.json["verdict"] == "compatible");
  CHECK(Subjects(fixed.json, "compatible").contains("tail_word"));
}

TEST_CASE("going back from the latest to the oldest breaks" * doctest::skip(IsShortRun())) {
  const Comparison back("linux-7.3.6", "linux-6.1");
  CHECK(back.json["verdict"] == "breaking");
  CHECK_FALSE(Subjects(back.json, "breaking").empty());
}

}  // namespace
}  // namespace trampc::testing
