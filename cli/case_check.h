// The part of `check` that `emit` makes of each case: is everything where the frame says it is?
#pragma once

#include "compiler/check/examiner.h"

namespace trampc::cli {

// Throws InputError at the first such fault that no waiver covers. The spec must accept the case.
void RequireSoundLayout(const Spec& spec, Examiner& examiner, const Case& input);

}  // namespace trampc::cli
