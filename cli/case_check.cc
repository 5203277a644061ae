#include "cli/case_check.h"

#include "compiler/report/findings.h"

namespace trampc::cli {
namespace {

bool IsOfLayout(Check check) {
  return check == Check::kOverlap || check == Check::kBounds || check == Check::kBitOverlap ||
         check == Check::kView;
}

bool IsExcused(const Spec& spec, Evaluator& evaluator, Check check) {
  const uint64_t in_force = WaiversInForce(evaluator);
  for (size_t i = 0; i < std::min<size_t>(spec.waivers.size(), 64); ++i) {
    if ((in_force >> i & 1) != 0 && std::ranges::count(spec.waivers[i].checks, check) > 0)
      return true;
  }
  return !IsAllowed(evaluator);
}

}  // namespace

void RequireSoundLayout(const Spec& spec, Examiner& examiner, const Case& input) {
  Faults faults{.explains = true};
  examiner.Examine(input, faults);
  for (const Fault& fault : faults.found) {
    if (!IsOfLayout(fault.check) ||
        IsExcused(spec, examiner.instantiator().evaluator(), fault.check)) {
      continue;
    }
    Diagnostic diagnostic = AsDiagnostic(spec, {fault.check, fault.span, fault.explanation});
    diagnostic.notes.push_back({{}, "--unchecked emits the code all the same"});
    throw InputError(diagnostic);
  }
}

}  // namespace trampc::cli
