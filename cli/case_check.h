// The part of `check` that `emit` makes of each case: is everything where the frame says it is?
#pragma once

#include "compiler/check/check.h"
#include "compiler/check/examiner.h"

namespace trampc::cli {

// Those that no waiver covers. The spec must accept the case. Throws InputError past a limit.
std::vector<Finding> FindLayoutFaults(const Spec& spec, Examiner& examiner, const Case& input);

// Throws InputError at the first.
void RequireSoundLayout(const Spec& spec, Examiner& examiner, const Case& input);
// The same, for all the cases that a search tries.
void RequireSoundLayouts(const Spec& spec);

}  // namespace trampc::cli
