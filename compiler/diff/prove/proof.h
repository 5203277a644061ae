// Shows that a change breaks nothing in any case, or finds a case in which it does. What it asks
// is enough for the rules of compiler/diff/comparer.h, and in places more than they need.
#pragma once

#include "compiler/check/prove/attempts.h"
#include "compiler/check/prove/spec_terms.h"

namespace trampc::prove {

struct SpecPair {
  const Spec& joint;  // Cases are its.
  const Spec& before;
  const Spec& after;
  Replay breaks;  // It is also shown cases in which the specs may differ with no break.
  Progress progress;
  Effort effort;
};

struct DiffProof : Proof {
  bool may_differ = false;           // In some way, if only in bytes.
  bool has_cases_set_aside = false;  // Some that have code, and a break.
};

// The new spec accepts and compiles every case that the old one does.
DiffProof ProveStillAccepted(const SpecPair& pair);
// In those cases, its code gives everyone what the old code gave them.
DiffProof ProveNoBreak(const SpecPair& pair, Part part);

}  // namespace trampc::prove
