// What is known of each byte of the machine. Most bytes are a part of some 8-byte value that has a
// name, such as "byte 2 of the caller's rdi", so a value survives any copy, in any number of
// pieces.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>

#include "compiler/machine/program.h"

namespace trampc::machine {

enum class Tag : uint8_t {
  kUnwritten,
  kSpoiled,   // name: the line that spoiled it.
  kReported,  // Came of a fault that has been reported, and so passes every check.

  // Written, but with no name. The last two say what the byte was computed from.
  kNumber,   // name: its value, and above that a mask of the bits that are not known.
  kForeign,  // From values that came from outside, but not from an address in the stack.
             // name: 0, or in a Trace a hash of where it was loaded from.
  kLost,     // From an address in the stack.

  kFlags,     // Byte `part` of what pushf stored. name: see flags.h.
  kSignOf,    // The sign of another byte, in all 8 bits. name: see Sums.
  kSaveMark,  // Bookkeeping of fxsave or xsave. name: see saved_state.cc.

  // Byte `part` of a value with a name.
  kStack,          // An address in the stack. name: its offset from the entry rsp, biased.
  kSymbol,         // The address of the symbol `name`.
  kSum,            // Another named value, plus a number. name: see Sums.
  kEntry,          // What a register held at entry. name: 8 * the register + the word in it.
  kCallerStack,    // Word `name` of the caller's stack arguments, or of what lies above them.
  kReturnAddress,  // name: a Return.
  kToken,          // What was last returned under `name`.
  kResult,         // Word `name` of the function's result.
  kVerdict,        // What the latest hook with a verdict returned; zero if there is none to test.
  kOverride,       // A verdict that is known not to be zero.
  kOwned,          // What an owner left there; zero if it has not run. name: see Sums.
  kShared,         // What Contract::shares[name] should hold.
  kPushed,         // Word `name` of those that the caller pushed below the return address.
  kOutside,        // What word `name` of State::outside held at entry.
  kOthers,         // A value, or the stack, of the fiber on the other stack. name: see Sums.
};

constexpr uint32_t BitOf(Tag tag) { return 1U << static_cast<uint32_t>(tag); }

constexpr uint32_t kEditableTags = BitOf(Tag::kEntry) | BitOf(Tag::kCallerStack) |
                                   BitOf(Tag::kReturnAddress) | BitOf(Tag::kPushed) |
                                   BitOf(Tag::kOutside) | BitOf(Tag::kToken) | BitOf(Tag::kResult) |
                                   BitOf(Tag::kOverride) | BitOf(Tag::kShared) | BitOf(Tag::kFlags);

enum class Return : uint8_t { kToCaller, kToFunction };

class Byte {
 public:
  static constexpr uint32_t kNames = 1 << 22;

  constexpr Byte() = default;
  constexpr explicit Byte(Tag tag, uint32_t name = 0, uint32_t part = 0)
      : bits_(name << kNameShift | static_cast<uint32_t>(tag) << kTagShift | part |
              (tag == Tag::kUnwritten || tag == Tag::kSpoiled ? kMissing : 0)) {}
  static constexpr Byte Number(uint8_t value, uint8_t unknown = 0) {
    return Byte(Tag::kNumber, unknown << 8 | (value & ~unknown));
  }
  static constexpr Byte Opaque() { return Number(0, 0xff); }
  static constexpr Byte Spoiled(LineId line) {
    return Byte(Tag::kSpoiled, static_cast<uint32_t>(line));
  }

  constexpr Tag tag() const { return static_cast<Tag>(bits_ >> kTagShift & 31); }
  constexpr uint32_t name() const { return bits_ >> kNameShift; }
  constexpr uint32_t part() const { return bits_ & kPart; }
  // On some path, or on all, it holds nothing.
  constexpr bool is_missing() const { return (bits_ & kMissing) != 0; }
  // xsave put it there, in a place that only xrstor can be sure of.
  constexpr bool is_sealed() const { return (bits_ & kSealed) != 0; }
  constexpr bool is_plain() const { return (bits_ & (kMissing | kSealed)) == 0; }
  // Are two bytes that are equal to this one equal to each other, when the code runs?
  bool has_identity() const;
  // In a place that a routine edits, does its name pass to what the routine left there?
  constexpr bool keeps_name_when_edited() const {
    return !is_missing() && (kEditableTags & BitOf(tag())) != 0;
  }

  constexpr Byte Missing() const { return FromBits(bits_ | kMissing); }
  constexpr Byte Sealed() const { return FromBits(bits_ | kSealed); }
  constexpr Byte Unsealed() const { return FromBits(bits_ & ~kSealed); }
  constexpr Byte Plain() const { return FromBits(bits_ & ~(kMissing | kSealed)); }
  constexpr Byte Part(uint32_t part) const { return FromBits((bits_ & ~kPart) | part); }
  // `other`, but as missing and as sealed as this one.
  constexpr Byte Replaced(Byte other) const {
    return FromBits(other.bits_ | (bits_ & (kMissing | kSealed)));
  }

  constexpr uint32_t bits() const { return bits_; }
  constexpr auto operator<=>(const Byte&) const = default;

 private:
  static constexpr uint32_t kPart = 7;
  static constexpr uint32_t kTagShift = 3;
  static constexpr uint32_t kMissing = 1 << 8;
  static constexpr uint32_t kSealed = 1 << 9;
  static constexpr uint32_t kNameShift = 10;

  static constexpr Byte FromBits(uint32_t bits) {
    Byte byte;
    byte.bits_ = bits;
    return byte;
  }

  uint32_t bits_ = kMissing;
};

// A number of which some bits may be unknown. Those are 0 in `value`.
struct Bits {
  uint64_t value = 0;
  uint64_t unknown = 0;

  static constexpr Bits Unknown() { return {0, ~uint64_t{0}}; }
  bool is_known() const { return unknown == 0; }
};

constexpr uint64_t MaskOf(int bytes) { return ~uint64_t{0} >> (64 - 8 * bytes); }
constexpr int64_t SignExtend(uint64_t value, int bytes) {
  return static_cast<int64_t>(value << (64 - 8 * bytes)) >> (64 - 8 * bytes);
}

// Eight bytes, lowest first. A narrower value is padded with zeroes.
struct Word : std::array<Byte, 8> {
  // No stack is followed further than this from the entry rsp.
  static constexpr int64_t kStackReach = Byte::kNames / 2;

  static constexpr Word Filled(Byte byte) {
    Word word;
    for (Byte& each : word) each = byte;
    return word;
  }
  static constexpr Word Named(Byte first) {
    Word word;
    for (uint32_t part = 0; part < 8; ++part) word[part] = first.Part(part);
    return word;
  }
  static constexpr Word Named(Tag tag, uint32_t name = 0) { return Named(Byte(tag, name)); }
  static constexpr Word Constant(uint64_t number) {
    Word word;
    for (uint32_t part = 0; part < 8; ++part) word[part] = Byte::Number(number >> 8 * part);
    return word;
  }
  static constexpr Word Opaque() { return Filled(Byte::Opaque()); }
  static constexpr Word Reported() { return Filled(Byte(Tag::kReported)); }
  static constexpr Word ReturnAddress(Return to) {
    return Named(Tag::kReturnAddress, static_cast<uint32_t>(to));
  }
  static constexpr Word Stack(int64_t offset) {
    return offset >= -kStackReach && offset < kStackReach ? Named(Tag::kStack, offset + kStackReach)
                                                          : Filled(Byte(Tag::kLost));
  }
  // A number that was computed from `a` and `b`.
  static Word Computed(Bits bits, const Word& a, const Word& b = Constant(0));

  // Is it all of one named value? Then its first byte stands for it.
  bool is_whole() const { return *this == Named(front().Plain()) && front().has_identity(); }
  bool is(Tag tag) const { return front().tag() == tag && *this == Named(front().Plain()); }
  bool is_zero() const { return *this == Constant(0); }
  bool has(Tag tag) const;
  // What each unknown byte of a number that is computed from this would be.
  Byte taint() const;
  // As an offset from the entry rsp.
  std::optional<int64_t> stack_offset() const {
    return is(Tag::kStack) ? std::optional(int64_t{front().name()} - kStackReach) : std::nullopt;
  }
  Bits bits() const;
  std::optional<uint64_t> constant() const;

  // Its first bytes, padded with zeroes.
  Word Low(int bytes) const {
    Word low = *this;
    for (int i = bytes; i < 8; ++i) low[i] = Byte::Number(0);
    return low;
  }

  bool operator==(const Word& other) const { return std::memcmp(this, &other, sizeof other) == 0; }
};

// The offset of the address in the stack whose first `width` bytes are all that `low` holds.
inline std::optional<int64_t> StackOffsetBehind(const Word& low, int width) {
  const Word whole = Word::Named(low.front().Plain());
  return whole.Low(width) == low ? whole.stack_offset() : std::nullopt;
}

// What is true of a byte on both of two paths.
Byte Join(Byte a, Byte b);
// Joins `other` into `bytes`, and returns whether that changed them.
bool JoinInto(std::span<Byte> bytes, std::span<const Byte> other);

// Do the first `bytes` of `found` pass for those of `wanted`?
inline bool Matches(const Word& found, const Word& wanted, int bytes = 8) {
  if (found == wanted) return true;
  for (int i = 0; i < bytes; ++i) {
    if (found[i] != wanted[i] && found[i].tag() != Tag::kReported) return false;
  }
  return true;
}

}  // namespace trampc::machine
