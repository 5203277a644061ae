// Whether signatures and hook lists may be varied one at a time, and the words of a signature one
// at a time. docs/design/coverage.md gives the argument; this checks its premises.
#pragma once

#include "compiler/check/survey.h"
#include "compiler/check/widening.h"
#include "compiler/instantiate/instantiate.h"

namespace trampc {

struct Separation {
  // While the other group varies, each value of these must be tried.
  std::array<std::set<ExprId>, kGroups> crossed;
  // While the signature varies, the hooks must be such that each of these is generated.
  std::set<uint32_t> needed_statements;
  std::vector<Treatment> treatments;
  std::vector<Widening> widenings;
};

// Adds to `bounds` each premise that fails.
Separation Separate(const Spec& spec, const Traits& traits, const Survey& survey, Bounds& bounds);

// Is every short jump in reach, and the code within its limit, whatever the case?
bool EncodingAlwaysFits(const Spec& spec, const Traits& traits, Bounds& bounds);

}  // namespace trampc
