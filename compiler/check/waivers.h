// Which of a spec's rules and waivers hold for the case on which an evaluator was last started.
#pragma once

#include <cstdint>

#include "compiler/instantiate/evaluator.h"

namespace trampc {

// A bit for each of the first 64 waivers whose condition holds.
uint64_t WaiversInForce(Evaluator& evaluator);
// Those of them that name the check.
uint64_t CoveringWaivers(const Spec& spec, Check check, uint64_t in_force);

// How many of the rules lie at or after the first that the case does not meet. A rule that cannot
// be worked out counts as met, so that its fault is found.
size_t CountRulesLeft(Evaluator& evaluator, const std::vector<Requirement>& rules);
// Does it meet every `require` and `assume`?
bool IsAllowed(Evaluator& evaluator);

}  // namespace trampc
