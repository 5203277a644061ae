// Two specs as one, whose cases are those of either.
#pragma once

#include <string>
#include <vector>

#include "compiler/spec/spec.h"

namespace trampc::diff {

struct Joint {
  // It is `lead`, but with the inputs, fields and expressions of both, and ranges that take the
  // values of both. What only one of the two needs may be left out: its default then faults.
  Spec spec;
  std::vector<std::string> new_types;  // Inputs and fields that take only the values of `lead`.
};

Joint Join(const Spec& lead, const Spec& other);

// Whether the two resolved to the same thing, but for where things were written.
bool AreTheSame(Spec a, Spec b);

}  // namespace trampc::diff
