// Listing, sampling and shrinking, and what a search may claim.
#include "compiler/check/search/search.h"

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "compiler/cases/case_json.h"
#include "compiler/check/evidence.h"
#include "compiler/check/search/enumerate.h"
#include "compiler/check/witness.h"
#include "compiler/check/witness_command.h"
#include "tests/check/spec_text.h"

namespace trampc::testing {
namespace {

const CheckOptions kShort = {.is_quick = true, .search_effort = search::kShortEffort};

// It spoils rbx, which the caller expects back, only where the condition holds.
Spec WrongIf(const std::string& declarations, const std::string& condition) {
  return ResolveText(fmt::format(
      "{}\ncaller {{ has_body: false }}\nblock main {{ if {} {{ mov rbx, 1 }}; ret }}\n",
      declarations, condition));
}

std::string WitnessOf(const Spec& spec) {
  const CheckReport report = CheckSpec(spec, kShort);
  REQUIRE(report.findings.size() == 1);
  return CaseToJson(spec, report.findings[0].witness.value()).dump();
}

TEST_CASE("few cases are all listed, each once") {
  const Spec spec = WrongIf(
      "record Item { on: bool = false; unread: u64 }\n"
      "input items: list(Item, 2)\ninput mode: 1..3 = 2\ninput unread: text",
      "count(items where .on) > mode + 1");
  const search::Clues clues(spec);
  const search::Enumeration all(clues);
  std::set<std::string> cases;
  for (size_t i = 0; i < all.count(); ++i)
    cases.insert(CaseToJson(spec, search::MakeCase(spec, all.At(i))).dump());
  CHECK(cases.size() == (1 + 3 + 3 * 3) * (1 + 3));

  const CheckReport report = CheckSpec(spec, kShort);
  CHECK(report.passes());
  CHECK(report.is_exhaustive());
  CHECK(report.method == Method::kEnumeration);
  CHECK(report.configurations == cases.size());
}

TEST_CASE("a search claims no coverage, and calls no waiver unused") {
  for (const auto& [input, condition] : {std::pair("input a: u64", "a == 1"),
                                         {"input a: text", "a == \"x\""},
                                         {"input a: 0..100000", "a == 1"},
                                         {"input a: address\ninput b: address", "a == b"}}) {
    const std::string declarations = input;
    CAPTURE(declarations);
    const CheckReport report = CheckSpec(
        WrongIf(fmt::format("{}\nwaive W: callee_saved, trap if {} \"known\"", input, condition),
                condition),
        kShort);
    CHECK(report.passes());
    CHECK(report.findings.size() == 1);
    CHECK(report.method == Method::kSearch);
    CHECK_FALSE(report.is_exhaustive());
  }
}

TEST_CASE("a search that meets no rule is bounded, and has no finding") {
  const CheckReport report = CheckSpec(
      WrongIf("input a: 0..1000000\nrequire r: a * a == 7 else EINVAL \"no\"", "true"), kShort);
  CHECK(report.passes());
  CHECK(report.configurations == 0);
  CHECK_FALSE(report.is_exhaustive());
}

TEST_CASE("edges are found, and witnesses are the smallest") {
  CHECK(WitnessOf(WrongIf("input a: 0..1000000000", "a > 123456")) == R"({"a":123457})");
  CHECK(WitnessOf(WrongIf("input a: -1000000..5", "a < -70000")) == R"({"a":-70001})");
  CHECK(WitnessOf(WrongIf("input a: u64", "a == 0x1234")) == R"({"a":"0x1234"})");
  CHECK(WitnessOf(WrongIf("input a: text = \"\"", "a == \"fast\"")) == R"({"a":"fast"})");
  CHECK(WitnessOf(WrongIf("input a: list(0..9999, 9)", "count(a where it == 500) == 3")) ==
        R"({"a":[500,500,500]})");
  CHECK_FALSE(
      CheckSpec(WrongIf("input a: 0..99999\ninput b: 0..99999", "a == b + 7 and b > 900"), kShort)
          .passes());
}

TEST_CASE("the longest list that is accepted is tried") {
  const Spec spec =
      WrongIf("input a: list(0..99, 4096)\nrequire r: 3 * count(a) < 1000 else E2BIG \"no\"",
              "3 * count(a) + 3 >= 1000");
  const CheckReport report = CheckSpec(spec, {.stops_at_first = true, .is_quick = true});
  REQUIRE(report.findings.size() == 1);
  CHECK(report.findings[0].witness->inputs[0].size == 333);
}

TEST_CASE("every sampled case can be written in a case file, and the same come each time") {
  struct Recorder : search::Judge {
    explicit Recorder(const Spec& of) : spec(of) {}
    size_t DistanceOf(const Case&) override { return 0; }
    bool Try(const Case& input, search::Features&) override {
      cases.push_back(CaseToJson(spec, input));
      return true;
    }
    const Spec& spec;
    std::vector<Json> cases;
  };
  const Spec spec = FindBundledSpec("userspace").value();
  const search::Clues clues(spec);
  const auto sample = [&] {
    Recorder first(spec);
    Recorder second(spec);
    search::Search(clues, {&first, &second}).SampleUpTo(search::kShortEffort / 4);
    return second.cases;
  };
  const std::vector<Json> cases = sample();
  CHECK(cases.size() > 100);
  CHECK((cases == sample()));
  for (const Json& object : cases) CHECK_NOTHROW(BindCase(spec, object, {}));
}

TEST_CASE("a witness that gives every input is shrunk to what matters") {
  const Spec spec = FindBundledSpec("linux-7.0").value();
  const Json given = Json::parse(R"({
      "function": {"args": [{"size": 3, "struct": true}, {"size": 8}], "ret": {"size": 16}},
      "hooks": [{"kind": "fentry"}, {"kind": "fexit", "jited": false}, {"kind": "fsession"}]})");
  Evidence evidence(spec);
  const Evidence::Shown shown = evidence.Examine(Complete(spec, BindCase(spec, given, {})));
  CHECK(shown.is_allowed);
  CHECK_FALSE(shown.has_unwaived_fault);
  CheckReport report{.findings = evidence.Findings()};
  AddWitnessCommands(spec, {"linux-7.0"}, report);
  const std::vector<Finding>& findings = report.findings;
  const auto lost_half = std::ranges::find(findings, Check::kResult, &Finding::check);
  REQUIRE(lost_half != findings.end());
  CHECK(evidence.HasFired(lost_half->waiver, Check::kResult));
  CHECK(lost_half->command ==
        "trampc check linux-7.0 --no-waivers --signature '__int128 f(void)' --hooks fexit");
}

TEST_CASE("a case that is too large to make is a limit") {
  std::string records = "record R0 { a: bool }\n";
  for (int i = 0; i < 30; ++i)
    records += fmt::format("record R{} {{ x: R{}; y: R{} }}\n", i + 1, i, i);
  CHECK_THROWS_AS(CheckSpec(WrongIf(records + "input r: R30", "false")), InputError);
}

TEST_CASE("the short search finds each quirk of Linux 7.0") {
  const Spec spec = FindBundledSpec("linux-7.0").value();
  std::set<uint32_t> waivers;
  for (const Finding& finding : CheckSpec(spec, kShort).findings) waivers.insert(finding.waiver);
  CHECK_FALSE(waivers.contains(kNoIndex));
  CHECK(waivers.size() == spec.waivers.size());
}

}  // namespace
}  // namespace trampc::testing
