#include "compiler/check/waivers.h"

#include <algorithm>

#include "compiler/check/survey.h"

namespace trampc {

uint64_t WaiversInForce(Evaluator& evaluator) {
  const std::vector<Waiver>& waivers = evaluator.spec().waivers;
  uint64_t in_force = 0;
  for (size_t i = 0; i < std::min<size_t>(waivers.size(), 64); ++i) {
    in_force |= uint64_t{TryNumber(evaluator, waivers[i].condition) == 1} << i;
  }
  return in_force;
}

uint64_t CoveringWaivers(const Spec& spec, Check check, uint64_t in_force) {
  uint64_t covering = 0;
  for (size_t i = 0; i < std::min<size_t>(spec.waivers.size(), 64); ++i) {
    if (std::ranges::count(spec.waivers[i].checks, check) > 0) covering |= uint64_t{1} << i;
  }
  return covering & in_force;
}

bool IsAllowed(Evaluator& evaluator, bool however_long) {
  const Spec& spec = evaluator.spec();
  const auto is_met = [&](const Requirement& rule) {
    return TryNumber(evaluator, rule.condition) != 0 ||
           (however_long && AsLengthLimit(spec, rule.condition));
  };
  return std::ranges::all_of(spec.requirements, is_met) &&
         std::ranges::all_of(spec.assumptions, is_met);
}

}  // namespace trampc
