// Does the new code call the routines that the old code called, as often and with the same values?
// Rule 3 of comparer.h.
#pragma once

#include "compiler/diff/difference.h"
#include "compiler/diff/side.h"

namespace trampc::diff {

// Both must have run. With `only_reach`, a routine need only be called on some path. Returns what
// could not be told apart, or "". Throws std::length_error.
std::string CompareRoutines(const Side& before, const Side& after, bool only_reach,
                            Differences& differences);

}  // namespace trampc::diff
