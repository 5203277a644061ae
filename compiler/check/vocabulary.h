// The plan's argument holds for a small set of instructions. The machine runs all others too, but
// then only the cases that were tried are covered.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/spec/spec.h"

namespace trampc {

struct Foreign {
  Span span;
  std::string what;
};

// By statement: it comes before `entry` in every case, so only a jump can run it.
std::vector<bool> FindPreamble(const Spec& spec);

// The first thing in the spec's code that the plan cannot reason about.
std::optional<Foreign> FindForeign(const Spec& spec);

}  // namespace trampc
