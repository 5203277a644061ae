// The checks that `trampc check` makes, by the names that waivers and reports use.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace trampc {

// clang-format off
enum class Check : uint8_t {
  kOverlap, kBounds, kSlotAlignment, kBitOverlap, kBitOverflow, kDisplacement, kJumpRange, kCodeSize,
  kUnwritten, kSpoiled,
  kArguments, kResult, kCalleeSaved, kStackPointer, kStackAlignment, kPairing, kCallee,
  kView, kOwnership, kFieldBounds, kPointerAccess, kDrift,
  kTrap, kEvaluation, kUnusedWaiver,
};

inline constexpr auto kCheckNames = std::to_array<std::string_view>({
  "overlap", "bounds", "slot_alignment", "bit_overlap", "bit_overflow", "displacement", "jump_range", "code_size",
  "unwritten", "spoiled",
  "arguments", "result", "callee_saved", "stack_pointer", "stack_alignment", "pairing", "callee",
  "view", "ownership", "field_bounds", "pointer_access", "drift",
  "trap", "evaluation", "unused_waiver",
});
// clang-format on

constexpr std::string_view CheckName(Check check) {
  return kCheckNames[static_cast<size_t>(check)];
}

}  // namespace trampc
