// How far a proof goes before it settles for less. It is counted, not timed, so results repeat.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>

namespace trampc::prove {

// For one attempt. docs/reference/limits.md lists these.
struct Effort {
  size_t gates = 4'000'000;
  int64_t conflicts = 1'000'000;
  bool stops_at_first = false;  // At the first case that replays.
};

inline constexpr Effort kBriefEffort = {.gates = 60'000, .conflicts = 5000};

// Says what a proof is at, and how far. It may be empty.
using Progress = std::function<void(std::string_view what, size_t done, size_t all)>;

}  // namespace trampc::prove
