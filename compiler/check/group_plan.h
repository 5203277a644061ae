// The lists to try for the signature, or for the hooks.
#pragma once

#include <vector>

#include "compiler/check/effort.h"
#include "compiler/check/survey.h"

namespace trampc {

// A value for each list of a group.
using Lists = std::vector<std::pair<uint32_t, Value>>;

void Assign(const Lists& lists, Case& input);

// The lists that agree in everything that the spec observes of them as wholes.
struct Context {
  Lists smallest;
  // Between them, these have every kind of element at every position that makes a difference.
  // Hook lists here may be too long together: that only adds cases to those allowed.
  std::vector<Lists> cover;
  bool has_new_frame = false;  // No earlier context shapes the frame like this one.
};

// Only accepted contexts, the smallest first.
std::vector<Context> PlanGroup(const Spec& spec, const Traits& traits, Group group,
                               const GroupUse& use, const Effort& effort, const Case& base,
                               Bounds& bounds);

}  // namespace trampc
