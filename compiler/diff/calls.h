// Compares what the callees of two instances are promised, and whether the code keeps its word.
#pragma once

#include "compiler/diff/frames.h"
#include "compiler/diff/side.h"

namespace trampc::diff {

// By what the two specs say. `frames` must have found its causes.
void ComparePromises(const Side& before, const Side& after, const FrameComparison& frames,
                     Differences& differences);

// By what their code does: a promise that the checker upholds before and not after is a break,
// though no view changed.
void FindBrokenPromises(Side& before, Side& after, const FrameComparison& frames,
                        Differences& differences);

// Whether a finding of this check can mean that a callee does not get what it was promised.
bool CanBreakPromises(Check check);

// For a case that only `side` accepts: the promises that `other` never makes.
void FindUnmatchedPromises(const Side& side, const Side& other, bool side_is_old,
                           const std::string& cause, Differences& differences);

}  // namespace trampc::diff
