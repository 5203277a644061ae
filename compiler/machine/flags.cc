#include "compiler/machine/flags.h"

#include <tuple>

namespace trampc::machine {
namespace {

// The name of a saved byte has one digit of base 8 for each of its flags, lowest flag last.
enum FlagDigit : uint8_t { kUnknownFlag, kClearFlag, kSetFlag, kEntryFlag, kSpoiledFlag };

constexpr uint32_t kStampShift = 15;  // Past the digits of five flags.

// Byte 2 of rflags holds only system flags, so it is saved as the one that stands for them.
isa::FlagSet FlagsIn(uint32_t part) {
  return part == 2 ? isa::kSystem : isa::kAllFlags & 0xff << 8 * part;
}

isa::FlagSet LowestOf(isa::FlagSet flags) { return flags & -flags; }

Flags Unpacked(Byte saved) {
  Flags flags;
  flags.Restore(saved.part(), saved, {});
  return flags;
}

}  // namespace

bool Flags::Absorb(const Flags& other) {
  const auto before = std::tuple(known, as_at_entry, spoiled);
  if (spoiled == 0) spoiler = other.spoiler;
  known &= other.known & ~(set ^ other.set);
  set &= known;
  as_at_entry &= other.as_at_entry;
  spoiled |= other.spoiled;
  return before != std::tuple(known, as_at_entry, spoiled);
}

uint32_t Flags::StampOf(Byte saved) {
  return saved.tag() == Tag::kFlags ? saved.name() >> kStampShift : 0;
}

Byte Flags::Save(uint32_t part, uint32_t stamp) const {
  uint32_t digits = stamp << kStampShift;
  uint32_t shift = 0;
  for (isa::FlagSet rest = FlagsIn(part); rest != 0; rest &= rest - 1, shift += 3) {
    const isa::FlagSet flag = LowestOf(rest);
    digits |= ((set & flag) != 0           ? kSetFlag
               : (known & flag) != 0       ? kClearFlag
               : (as_at_entry & flag) != 0 ? kEntryFlag
               : (spoiled & flag) != 0     ? kSpoiledFlag
                                           : kUnknownFlag)
              << shift;
  }
  return Byte(Tag::kFlags, digits, part);
}

void Flags::Restore(uint32_t part, Byte byte, LineId line) {
  if (byte.tag() != Tag::kFlags || byte.part() != part) {
    const Bits bits = Word::Filled(byte).bits();
    return Write(FlagsIn(part), ~bits.unknown & ~isa::kSystem, bits.value);
  }
  uint32_t digits = byte.name();
  for (isa::FlagSet rest = FlagsIn(part); rest != 0; rest &= rest - 1, digits >>= 3) {
    const isa::FlagSet flag = LowestOf(rest);
    const uint32_t digit = digits & 7;
    Write(flag, digit == kClearFlag || digit == kSetFlag ? flag : 0, digit == kSetFlag ? flag : 0);
    if (digit == kEntryFlag) as_at_entry |= flag;
    if (digit == kSpoiledFlag) Spoil(flag, line);
  }
}

Bits Flags::BitsOfSaved(Byte saved) {
  if (saved.part() == 2) return {0, 0xff};
  const Flags flags = Unpacked(saved);
  const uint32_t shift = 8 * saved.part();
  // Of the bits of byte 0 that are no flags, bit 1 is always set and the others are clear.
  const uint64_t fixed = saved.part() == 0 ? 0xff & ~FlagsIn(0) : 0;
  const uint64_t known = (flags.known & FlagsIn(saved.part())) >> shift | fixed;
  return {(flags.set >> shift & known) | (fixed & 2), 0xff & ~known};
}

Byte Flags::JoinSaved(Byte a, Byte b) {
  Flags flags = Unpacked(a);
  flags.Absorb(Unpacked(b));
  return flags.Save(a.part());
}

}  // namespace trampc::machine
