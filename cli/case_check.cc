#include "cli/case_check.h"

#include "compiler/check/given_case.h"
#include "compiler/report/findings.h"

namespace trampc::cli {
namespace {

bool IsOfLayout(const Finding& finding) {
  const Check check = finding.check;
  if (finding.explanation.is_only_possible) return false;
  return finding.explanation.lacks_base || check == Check::kOverlap || check == Check::kBounds ||
         check == Check::kBitOverlap || check == Check::kView;
}

[[noreturn]] void RefuseUnchecked(Diagnostic diagnostic) {
  diagnostic.notes.push_back({{}, "--unchecked emits the code all the same"});
  throw InputError(std::move(diagnostic));
}

}  // namespace

std::vector<Finding> FindLayoutFaults(const Spec& spec, Examiner& examiner, const Case& input) {
  CheckReport report;
  CheckGivenCase(spec, examiner, input, {}, report);
  // What the spec only assumes away is emitted as it stands.
  std::erase_if(report.findings, [&](const Finding& finding) {
    return !IsOfLayout(finding) || finding.is_waived ||
           !IsAllowed(examiner.instantiator().evaluator());
  });
  return std::move(report.findings);
}

void RequireSoundLayout(const Spec& spec, Examiner& examiner, const Case& input) {
  Diagnostic diagnostic;
  try {
    const std::vector<Finding> faults = FindLayoutFaults(spec, examiner, input);
    if (faults.empty()) return;
    diagnostic = AsDiagnostic(spec, faults[0]);
  } catch (const InputError& limit) {
    diagnostic = limit.diagnostic();
  }
  RefuseUnchecked(diagnostic);
}

void RequireSoundLayouts(const Spec& spec) {
  for (const Finding& finding : CheckSpec(spec, {.is_quick = true}).findings) {
    if (finding.is_waived || !IsOfLayout(finding)) continue;
    Diagnostic diagnostic = AsDiagnostic(spec, finding);
    diagnostic.notes.push_back({{}, "`trampc check` gives a case that shows it"});
    RefuseUnchecked(diagnostic);
  }
}

}  // namespace trampc::cli
