#include "compiler/machine/value.h"

#include <algorithm>
#include <stdexcept>

#include "compiler/machine/flags.h"

namespace trampc::machine {
namespace {

// What taints a number that is computed from the byte. Of two, the greater counts.
struct Taint {
  int rank;
  Byte byte;
};

Taint TaintOf(Byte byte) {
  switch (byte.tag()) {
    case Tag::kReported: return {3, Byte(Tag::kReported)};
    case Tag::kStack:
    case Tag::kLost: return {2, Byte(Tag::kLost)};
    case Tag::kForeign:
    case Tag::kSymbol:
    case Tag::kSum:
    case Tag::kEntry:
    case Tag::kCallerStack:
    case Tag::kToken:
    case Tag::kResult:
    case Tag::kOwned:
    case Tag::kPushed:
    case Tag::kOutside:
    case Tag::kOthers:
    case Tag::kShared: return {1, Byte(Tag::kForeign)};
    case Tag::kUnwritten:
    case Tag::kSpoiled:
    case Tag::kNumber:
    case Tag::kFlags:
    case Tag::kSignOf:
    case Tag::kSaveMark:
    case Tag::kReturnAddress:
    case Tag::kVerdict:
    case Tag::kOverride: return {0, Byte::Opaque()};
  }
  throw std::logic_error("a byte has no tag");
}

Taint Worse(Taint a, Taint b) { return a.rank >= b.rank ? a : b; }

Bits BitsOf(Byte byte) {
  if (byte.is_plain() && byte.tag() == Tag::kNumber) return {byte.name() & 0xff, byte.name() >> 8};
  if (byte.is_plain() && byte.tag() == Tag::kFlags) return Flags::BitsOfSaved(byte);
  return {0, 0xff};
}

Byte JoinWritten(Byte a, Byte b) {
  if (a == b) return a;
  if (a.tag() == Tag::kFlags && b.tag() == Tag::kFlags && a.part() == b.part())
    return Flags::JoinSaved(a, b);
  const Taint taint = Worse(TaintOf(a), TaintOf(b));
  const Bits left = BitsOf(a);
  const Bits right = BitsOf(b);
  const uint8_t unknown = left.unknown | right.unknown | (left.value ^ right.value);
  return unknown == 0xff ? taint.byte : Byte::Number(left.value, unknown);
}

}  // namespace

bool Byte::has_identity() const {
  switch (tag()) {
    case Tag::kUnwritten:
    case Tag::kSpoiled:
    case Tag::kReported:
    case Tag::kForeign:
    case Tag::kLost:
    case Tag::kFlags:
    case Tag::kSaveMark: return false;
    case Tag::kNumber: return is_plain() && name() >> 8 == 0;
    case Tag::kSignOf:
    case Tag::kStack:
    case Tag::kSymbol:
    case Tag::kSum:
    case Tag::kEntry:
    case Tag::kCallerStack:
    case Tag::kReturnAddress:
    case Tag::kToken:
    case Tag::kResult:
    case Tag::kVerdict:
    case Tag::kOverride:
    case Tag::kOwned:
    case Tag::kPushed:
    case Tag::kOutside:
    case Tag::kOthers:
    case Tag::kShared: return is_plain();
  }
  throw std::logic_error("a byte has no tag");
}

Word Word::Computed(Bits bits, const Word& a, const Word& b) {
  if (bits.is_known()) return Constant(bits.value);
  const Taint taint = Worse(TaintOf(a.taint()), TaintOf(b.taint()));
  Word word;
  for (size_t i = 0; i < word.size(); ++i) {
    const uint8_t unknown = bits.unknown >> 8 * i;
    word[i] = unknown == 0xff ? taint.byte : Byte::Number(bits.value >> 8 * i, unknown);
  }
  return word;
}

Byte Word::taint() const {
  Taint taint = {0, Byte::Opaque()};
  for (const Byte byte : *this) taint = Worse(taint, TaintOf(byte));
  return taint.byte;
}

bool Word::has(Tag tag) const {
  return std::ranges::any_of(*this, [&](Byte byte) { return byte.tag() == tag; });
}

Bits Word::bits() const {
  Bits all;
  for (size_t i = 0; i < size(); ++i) {
    const Bits one = BitsOf((*this)[i]);
    all.value |= one.value << 8 * i;
    all.unknown |= one.unknown << 8 * i;
  }
  return all;
}

std::optional<uint64_t> Word::constant() const {
  if (front().tag() != Tag::kNumber && front().tag() != Tag::kFlags) return std::nullopt;
  const Bits all = bits();
  return all.is_known() ? std::optional(all.value) : std::nullopt;
}

Byte Join(Byte a, Byte b) {
  if (a == b) return a;
  if (a.tag() == Tag::kSpoiled) return a;
  if (b.tag() == Tag::kSpoiled) return b;
  if (a.tag() == Tag::kUnwritten) return b.Missing();
  if (b.tag() == Tag::kUnwritten) return a.Missing();
  Byte joined = a.is_sealed() == b.is_sealed() ? JoinWritten(a.Plain(), b.Plain()) : Byte::Opaque();
  if (a.is_sealed() && b.is_sealed()) joined = joined.Sealed();
  return a.is_missing() || b.is_missing() ? joined.Missing() : joined;
}

bool JoinInto(std::span<Byte> bytes, std::span<const Byte> other) {
  bool changed = false;
  for (size_t i = 0; i < bytes.size(); ++i) {
    if (bytes[i] == other[i] || bytes[i].tag() == Tag::kSpoiled) continue;
    const Byte joined = Join(bytes[i], other[i]);
    changed |= joined != bytes[i];
    bytes[i] = joined;
  }
  return changed;
}

}  // namespace trampc::machine
