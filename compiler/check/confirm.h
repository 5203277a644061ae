// From faults seen while covering a spec to findings with real, small witnesses.
#pragma once

#include <map>
#include <tuple>

#include "compiler/check/candidates.h"
#include "compiler/check/check.h"

namespace trampc {

struct FaultKey {
  Span span;
  Check check;
  uint64_t waivers;  // Those that cover it.

  bool operator<(const FaultKey& other) const {
    return std::tie(span.file, span.line, span.column, check, waivers) <
           std::tie(other.span.file, other.span.line, other.span.column, other.check,
                    other.waivers);
  }
};

// Cases that showed each fault, by weight. They were run with widened states and may be too long.
using Suspects = std::map<FaultKey, std::multimap<size_t, Case>>;

// A fault that no real case shows, and no waiver covers, becomes a bound.
std::vector<Finding> ConfirmSuspects(const Spec& spec, const Suspects& suspects, Bounds& bounds);

}  // namespace trampc
