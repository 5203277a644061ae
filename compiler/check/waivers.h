// Which of a spec's rules and waivers hold for the case on which an evaluator was last started.
#pragma once

#include <cstdint>

#include "compiler/instantiate/evaluator.h"

namespace trampc {

// A bit for each of the first 64 waivers whose condition holds.
uint64_t WaiversInForce(Evaluator& evaluator);
// Those of them that name the check.
uint64_t CoveringWaivers(const Spec& spec, Check check, uint64_t in_force);

// Does it meet every `require` and `assume`? `however_long` leaves out limits on lists' lengths.
bool IsAllowed(Evaluator& evaluator, bool however_long = false);

}  // namespace trampc
