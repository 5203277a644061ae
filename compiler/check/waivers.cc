#include "compiler/check/waivers.h"

#include <algorithm>

namespace trampc {
namespace {

bool HoldsOr(bool if_it_faults, Evaluator& evaluator, ExprId condition) {
  try {
    return evaluator.Holds(condition);
  } catch (const SpecFault&) {
    return if_it_faults;
  }
}

}  // namespace

uint64_t WaiversInForce(Evaluator& evaluator) {
  const std::vector<Waiver>& waivers = evaluator.spec().waivers;
  uint64_t in_force = 0;
  for (size_t i = 0; i < std::min<size_t>(waivers.size(), 64); ++i) {
    in_force |= uint64_t{HoldsOr(false, evaluator, waivers[i].condition)} << i;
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

size_t CountRulesLeft(Evaluator& evaluator, const std::vector<Requirement>& rules) {
  return rules.end() - std::ranges::find_if_not(rules, [&](const Requirement& rule) {
           return HoldsOr(true, evaluator, rule.condition);
         });
}

bool IsAllowed(Evaluator& evaluator) {
  return CountRulesLeft(evaluator, evaluator.spec().requirements) == 0 &&
         CountRulesLeft(evaluator, evaluator.spec().assumptions) == 0;
}

}  // namespace trampc
