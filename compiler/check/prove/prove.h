// Shows that no case of a spec has a fault, or finds one. docs/design/proof.md says how.
#pragma once

#include "compiler/check/prove/attempts.h"

namespace trampc::prove {

struct Examination {
  // Takes note of what the case shows. Returns whether that is a fault with no waiver.
  Replay examine;
  // Has any case shown a fault of that check where the waiver is in force?
  std::function<bool(size_t waiver, Check check)> has_fired;
  Progress progress;
};

struct SpecProof : Proof {
  bool allows_a_case = true;
  // Waivers and their checks that no case needs, if the proof is complete.
  std::set<std::pair<size_t, Check>> unused;
};

// A case that has one of the faults that `examine` was shown may have others too.
SpecProof ProveSpec(const Spec& spec, const Examination& examination, const Effort& effort = {});

}  // namespace trampc::prove
