// What is known of the flags.
#pragma once

#include "compiler/isa/flags.h"
#include "compiler/machine/program.h"
#include "compiler/machine/value.h"

namespace trampc::machine {

// A flag is in at most one of `known`, `as_at_entry` and `spoiled`. In none, it is set or clear.
struct Flags {
  // The ABI promises only that the direction flag is clear.
  isa::FlagSet known = isa::kDirection;
  isa::FlagSet set = 0;  // Of those that are known.
  isa::FlagSet as_at_entry = isa::kAllFlags & ~isa::kDirection;
  isa::FlagSet spoiled = 0;
  LineId spoiler = {};

  // Writes `flags`, of which those in `are_known` get their values from `are_set`.
  void Write(isa::FlagSet flags, isa::FlagSet are_known = 0, isa::FlagSet are_set = 0) {
    known = (known & ~flags) | (flags & are_known);
    set = (set & ~flags) | (flags & are_known & are_set);
    as_at_entry &= ~flags;
    spoiled &= ~flags;
  }
  void Spoil(isa::FlagSet flags, LineId line) {
    if (flags == 0) return;
    Write(flags);
    spoiled |= flags;
    spoiler = line;
  }
  bool is_clear(isa::FlagSet flag) const { return (known & ~set & flag) != 0; }

  // Widens these to cover `other` too. Returns whether that changed them.
  bool Absorb(const Flags& other);

  // Byte `part` (0 to 2) of rflags. It remembers all that is known of each flag, so to save a
  // spoiled flag is no fault, and it is spoiled again when it is restored.
  // A stamp other than 0 tells this save of byte 0 from others.
  Byte Save(uint32_t part, uint32_t stamp = 0) const;
  static constexpr uint32_t kMostStamps = 127;
  static uint32_t StampOf(Byte saved);
  // Loads the flags of byte `part` (0 or 1) from any byte.
  void Restore(uint32_t part, Byte byte, LineId line);

  static Bits BitsOfSaved(Byte saved);
  static Byte JoinSaved(Byte a, Byte b);
};

}  // namespace trampc::machine
