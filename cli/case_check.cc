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

}  // namespace

void RequireSoundLayout(const Spec& spec, Examiner& examiner, const Case& input) {
  CheckReport report;
  try {
    CheckGivenCase(spec, examiner, input, {}, report);
  } catch (const InputError& limit) {
    Diagnostic diagnostic = limit.diagnostic();
    diagnostic.notes.push_back({{}, "--unchecked emits the code all the same"});
    throw InputError(diagnostic);
  }
  for (const Finding& finding : report.findings) {
    // What the spec only assumes away is emitted as it stands.
    if (!IsOfLayout(finding) || finding.is_waived ||
        !IsAllowed(examiner.instantiator().evaluator()))
      continue;
    Diagnostic diagnostic = AsDiagnostic(spec, finding);
    diagnostic.notes.push_back({{}, "--unchecked emits the code all the same"});
    throw InputError(diagnostic);
  }
}

}  // namespace trampc::cli
