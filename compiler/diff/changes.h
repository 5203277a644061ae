// Gathers the differences of many cases into changes: each cause once, with its effects under it,
// its condition and its smallest witness.
#pragma once

#include <vector>

#include "compiler/diff/comparer.h"

namespace trampc::diff {

// Adds to the changes and notes of `diff`. Unless `generalises`, the cases were given by the user:
// then they are not shrunk, and no condition is drawn from them.
void GatherChanges(const Spec& shared, std::vector<Sample> samples, bool generalises, Diff& diff);

}  // namespace trampc::diff
