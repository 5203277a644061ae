// Shows that no case of a spec has a fault, or finds one. docs/design/proof.md says how.
#pragma once

#include "compiler/check/prove/attempts.h"
#include "compiler/check/prove/spec_terms.h"

namespace trampc::prove {

struct Examination {
  // Takes note of what the case shows. Returns whether that is a fault with no waiver.
  Replay examine;
  // Has any case shown a fault of that check where the waiver is in force?
  std::function<bool(size_t waiver, Check check)> has_fired;
  Progress progress;
};

struct SpecProof : Proof {
  // Waivers and their checks that have not fired, but were not shown to be unused.
  std::set<std::pair<size_t, Check>> may_fire;
};

// A case that has one of the faults that `examine` was shown may have others too.
SpecProof ProveSpec(const Spec& spec, Part part, const Examination& examination,
                    const Effort& effort = {});

}  // namespace trampc::prove
