#include "compiler/diff/findings.h"

#include "compiler/diff/side.h"

namespace trampc::diff {
namespace {

bool IsWaivedFor(Side& side, Check check) {
  return CoveringWaivers(side.spec, check, WaiversInForce(side.evaluator())) != 0;
}

// Lines move and names change, so a finding is the same if the other spec has it on its witness.
void AddUnshared(const Spec& shared, const Spec& spec, const CheckReport& report, const Spec& other,
                 const CheckReport& other_report, bool appears,
                 std::vector<FindingChange>& changes) {
  Translator translator(spec, shared);
  Side side(shared, other, spec);
  for (const Finding& finding : report.findings) {
    const std::optional<Case> witness =
        finding.witness ? translator.Copy(*finding.witness) : std::nullopt;
    if (witness) side.Observe(*witness);
    const bool can_try = witness && !side.obstacle && finding.check != Check::kUnusedWaiver;
    const Faults faults = can_try ? side.Examine(false) : Faults{};
    // A search may have missed what the other spec shows on the same witness.
    const bool fails_too = std::ranges::count(faults.found, finding.check, &Fault::check) > 0 &&
                           IsWaivedFor(side, finding.check) == finding.is_waived;
    const bool is_shared =
        fails_too || std::ranges::any_of(other_report.findings, [&](const Finding& twin) {
          if (twin.check != finding.check || twin.is_waived != finding.is_waived) return false;
          return twin.explanation.message == finding.explanation.message ||
                 (twin.is_waived &&
                  other.waivers[twin.waiver].name == spec.waivers[finding.waiver].name);
        });
    const bool is_told = std::ranges::any_of(changes, [&](const FindingChange& it) {
      // One waived fault of a kind is enough to show that the waiver came or went.
      const bool is_alike = it.waived && finding.is_waived && it.check == CheckName(finding.check);
      return it.appears == appears && (is_alike || it.message == finding.explanation.message);
    });
    if (!is_shared && !is_told) changes.push_back(Describe(spec, finding, appears));
  }
}

}  // namespace

FindingChange Describe(const Spec& spec, const Finding& finding, bool appears) {
  return {appears, finding.is_waived, std::string(CheckName(finding.check)),
          finding.explanation.message, spec.Locate(finding.span)};
}

std::vector<FindingChange> CompareFindings(const Spec& shared, const Spec& before,
                                           const CheckReport& old_report, const Spec& after,
                                           const CheckReport& new_report) {
  std::vector<FindingChange> changes;
  AddUnshared(shared, after, new_report, before, old_report, true, changes);
  AddUnshared(shared, before, old_report, after, new_report, false, changes);
  return changes;
}

}  // namespace trampc::diff
