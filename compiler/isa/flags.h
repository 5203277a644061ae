// The flags, and the conditions that read them.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace trampc::isa {

// Each flag is its bit in rflags.
using FlagSet = uint16_t;
inline constexpr FlagSet kCarry = 1 << 0;
inline constexpr FlagSet kParity = 1 << 2;
inline constexpr FlagSet kAdjust = 1 << 4;
inline constexpr FlagSet kZero = 1 << 6;
inline constexpr FlagSet kSign = 1 << 7;
inline constexpr FlagSet kSystem = 1 << 8;  // Stands for all the others, such as TF, IF and AC.
inline constexpr FlagSet kDirection = 1 << 10;
inline constexpr FlagSet kOverflow = 1 << 11;
inline constexpr FlagSet kStatusFlags = kCarry | kParity | kAdjust | kZero | kSign | kOverflow;
inline constexpr FlagSet kAllFlags = kStatusFlags | kDirection | kSystem;

struct NamedFlag {
  FlagSet flag;
  char letter;
  std::string_view name;
};
inline constexpr auto kFlagNames = std::to_array<NamedFlag>({{kCarry, 'C', "carry"},
                                                             {kParity, 'P', "parity"},
                                                             {kAdjust, 'A', "adjust"},
                                                             {kZero, 'Z', "zero"},
                                                             {kSign, 'S', "sign"},
                                                             {kOverflow, 'O', "overflow"},
                                                             {kDirection, 'D', "direction"}});

// It holds if any flag of `any_of` is set or, with `or_less`, if sign and overflow differ. With
// `is_negated` it is the reverse.
struct Condition {
  FlagSet any_of = 0;
  bool or_less = false;
  bool is_negated = false;

  constexpr FlagSet reads() const { return any_of | (or_less ? kSign | kOverflow : 0); }
  constexpr bool HoldsFor(FlagSet set) const {
    const bool is_less = ((set & kSign) != 0) != ((set & kOverflow) != 0);
    return ((set & any_of) != 0 || (or_less && is_less)) != is_negated;
  }
};

}  // namespace trampc::isa
