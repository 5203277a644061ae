#include "compiler/machine/sums.h"

#include <fmt/format.h>

#include <stdexcept>

namespace trampc::machine {

uint32_t Sums::NameOf(Sum sum) {
  const auto [found, is_new] = names_.try_emplace({sum.base.bits(), sum.number}, sums_.size());
  if (!is_new) return found->second;
  if (sums_.size() == Byte::kNames)
    throw std::length_error(fmt::format("code that makes more than {} addresses", Byte::kNames));
  sums_.push_back(sum);
  base_tags_ |= BitOf(sum.base.tag());
  return found->second;
}

Word Sums::Make(Sum sum) {
  if (sum.is_number()) return Word::Constant(sum.number);
  if (sum.base.tag() == Tag::kStack) return Word::Stack(sum.number);
  return sum.number == 0 ? Word::Named(sum.base) : Word::Named(Tag::kSum, NameOf(sum));
}

std::optional<Sum> Sums::Split(const Word& word) const {
  if (const std::optional<int64_t> offset = word.stack_offset())
    return Sum{Byte(Tag::kStack), *offset};
  if (const std::optional<uint64_t> number = word.constant())
    return Sum{.number = static_cast<int64_t>(*number)};
  if (!word.is_whole()) return std::nullopt;
  return word.is(Tag::kSum) ? SourceOf(word.front()) : Sum{word.front()};
}

std::optional<Address> Sums::AddressIn(const Word& word) const {
  const std::optional<Sum> sum = Split(word);
  if (sum && sum->is_number()) return Address{0, sum->number};
  if (sum && sum->base.tag() == Tag::kSymbol) return Address{sum->base.name(), sum->number};
  return std::nullopt;
}

Word Sums::Add(const Word& a, const Word& b) {
  const std::optional<Sum> left = Split(a);
  const std::optional<Sum> right = Split(b);
  if (left && right && (left->is_number() || right->is_number())) {
    return Make(Sum{left->is_number() ? right->base : left->base,
                    static_cast<int64_t>(static_cast<uint64_t>(left->number) + right->number)});
  }
  if (b.is_zero()) return a;
  if (a.is_zero()) return b;
  // No carry comes from above, so the bits below the lowest unknown one are known.
  const Bits x = a.bits();
  const Bits y = b.bits();
  const uint64_t unknown = x.unknown | y.unknown | -(x.unknown | y.unknown);
  return Word::Computed({(x.value + y.value) & ~unknown, unknown}, a, b);
}

Byte Sums::SignOf(Byte byte) {
  const Bits bits = Word::Filled(byte).bits();
  if ((bits.unknown & 0x80) == 0) return Byte::Number((bits.value & 0x80) != 0 ? 0xff : 0);
  if (byte.tag() == Tag::kSignOf || byte.tag() == Tag::kReported) return byte;
  // A name for the sign of a sum would outlive the value that the sum was made from.
  if (!byte.has_identity() || byte.tag() == Tag::kSum) return Byte::Opaque();
  return Byte(Tag::kSignOf, NameOf({byte}));
}

}  // namespace trampc::machine
