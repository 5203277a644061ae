// Compares what the callees of two instances are promised. Rule 1 of comparer.h.
#pragma once

#include "compiler/diff/frames.h"
#include "compiler/diff/side.h"

namespace trampc::diff {

// A word still has an owner, but another.
inline constexpr const char* kOwnerTopic = "owner changed";

// By what the two specs say. `frames` must have found its causes.
void ComparePromises(const Side& before, const Side& after, const FrameComparison& frames,
                     Differences& differences);

// For a case that only `side` accepts: the promises that `other` never makes.
void FindUnmatchedPromises(const Side& side, const Side& other, bool side_is_old,
                           const std::string& cause, Differences& differences);

}  // namespace trampc::diff
