// The bundled Linux specs: proved in full, with each known quirk in just the versions that have
// it.
#include <doctest/doctest.h>

#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "compiler/cases/case_json.h"
#include "compiler/check/examiner.h"
#include "compiler/check/witness.h"
#include "tests/check/spec_text.h"
#include "tests/support/short_run.h"

namespace trampc::testing {
namespace {

using Names = std::set<std::string>;

// The witness, as the JSON that users get, must be accepted, need no address and show the fault.
void CheckWitnessIsReal(const Spec& spec, const Finding& finding) {
  const Case input = BindCase(spec, CaseToJson(spec, Complete(spec, finding.witness.value())), {});
  Compiler compiler(spec);
  REQUIRE_FALSE(compiler.Compile(input));
  CHECK(compiler.code().relocations.empty());
  Faults faults;
  Examiner(spec).Examine(input, faults);
  CHECK(faults.Find(finding.check, finding.span) != nullptr);
}

TEST_CASE("each Linux spec has its kernel's quirks, and nothing else") {
  const Names always = {"Q3", "Q5", "Q9", "skipped_frame"};
  const Names until_7_1 = {"Q1", "Q2", "Q6", "Q7"};
  const std::map<std::string, Names> quirks = {
      {"linux-6.1", {"Q6", "Q7"}},
      {"linux-6.12.0", until_7_1},
      {"linux-6.12.110", {"Q1", "Q2", "Q7"}},
      {"linux-6.12", {"Q1", "Q2"}},
      {"linux-6.16.0", until_7_1},
      {"linux-6.18", until_7_1},
      {"linux-6.18.52", {"Q1", "Q2", "Q7"}},
      {"linux-6.18.57", {"Q1", "Q2"}},
      {"linux-6.19", until_7_1},
      {"linux-7.0", until_7_1},
      {"linux-7.1", until_7_1},
      {"linux-fsession-v5", until_7_1},
      {"linux-7.2.0", {"Q1", "Q2"}},
      {"linux-7.2", {"Q1", "Q2"}},
      {"linux-7.3", {"Q2"}},
      {"linux-7.3.6", {}},
      {"linux-6.1.192", {"Q7"}},
  };
  for (const std::string& name : BundledSpecNames()) {
    if (!name.starts_with("linux-")) continue;
    if (IsShortRun() && name != "linux-6.1" && name != "linux-7.3.6") continue;
    CAPTURE(name);
    const Spec spec = FindBundledSpec(name).value();
    const CheckReport report = CheckSpec(spec, {.is_quick = IsShortRun()});
    CHECK(report.method == (IsShortRun() ? Method::kSearch : Method::kProof));
    CHECK(report.is_exhaustive() != IsShortRun());
    REQUIRE(report.passes());
    Names found;
    for (const Finding& finding : report.findings) {
      found.insert(spec.waivers[finding.waiver].name);
      CheckWitnessIsReal(spec, finding);
    }
    Names expected = quirks.at(name);
    expected.insert(always.begin(), always.end());
    // With 16-byte integers counted as two words, six words never reach the stack.
    if (name == "linux-6.1.192") expected.erase("Q9");
    CHECK(found == expected);
  }
}

TEST_CASE("without waivers, each quirk of 7.0 is a finding with the smallest input that shows it" *
          doctest::skip(IsShortRun())) {
  const Spec spec = FindBundledSpec("linux-7.0").value();
  const CheckReport report = CheckSpec(spec, {.honours_waivers = false});
  CHECK_FALSE(report.passes());
  std::map<std::string, std::string> witnesses;
  for (const Finding& finding : report.findings) {
    CHECK_FALSE(finding.is_waived);
    witnesses[spec.waivers[finding.waiver].name + " " + std::string(CheckName(finding.check))] =
        AsOptions(spec, finding.witness.value());
  }
  const std::string seven = "long, long, long, long, long, long, long";
  CHECK(witnesses["Q1 view"] == " --signature 'void f(" + seven + ")' --hooks struct_ops");
  CHECK(witnesses["Q2 arguments"] ==
        " --signature 'void f(" + seven + ")' --hooks fexit --set flags.tail_call_ctx=true");
  CHECK(witnesses["Q3 stack_alignment"] == " --signature 'void f(void)' --hooks fentry");
  CHECK(witnesses["Q6 bounds"] == " --signature 'void f(__int128)' --hooks fentry");
  CHECK(witnesses["Q7 result"] == " --signature '__int128 f(void)' --hooks fexit");
  CHECK(witnesses["Q9 view"] ==
        " --signature 'void f(" + seven + ", struct { __int128 i; })' --hooks fentry");
}

}  // namespace
}  // namespace trampc::testing
