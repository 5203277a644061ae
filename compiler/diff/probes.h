// Cases at the edges that a plan leaves out, made from a few small cases of the shared spec.
#pragma once

#include <functional>
#include <vector>

#include "compiler/diff/join.h"
#include "compiler/instantiate/case.h"

namespace trampc::diff {

// With `edit` applied to every input, field and list item that is not itself a list or a record.
Case Edited(const Spec& spec, Case input,
            const std::function<Value(const Field&, const Value&)>& edit);

// With a number near `base` for each symbol.
Case WithAddresses(const Spec& spec, const Case& input, uint64_t base);

// Every list of one or two hooks that --hooks can spell, with all else left to its default.
std::vector<Case> HookProbes(const Spec& shared, const Case& base);

// Each length limit of the shared spec, just met and just passed.
std::vector<Case> LengthProbes(const Spec& shared, const std::vector<Case>& bases);

// The ends and the words of each input whose values or default are not the same in both specs.
std::vector<Case> InputProbes(const Spec& shared, const Joint& joint, const Spec& before,
                              const Spec& after, const std::vector<Case>& bases);

// Addresses of each size that has its own encoding, and at each distance from the code.
std::vector<Case> AddressProbes(const Spec& shared, const Joint& joint,
                                const std::vector<Case>& bases);

}  // namespace trampc::diff
