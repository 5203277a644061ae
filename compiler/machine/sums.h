// Names for values that are made from other values, such as "the caller's rdi, plus 8".
#pragma once

#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "compiler/machine/program.h"
#include "compiler/machine/value.h"

namespace trampc::machine {

// A whole value, or none, plus a number.
struct Sum {
  Byte base = Byte::Number(0);
  int64_t number = 0;

  bool is_number() const { return base == Byte::Number(0); }
};

// The same sum always gets the same name, so the states of several runs can be joined.
class Sums {
 public:
  Word Make(Sum sum);
  Word Make(Address address) {
    return Make(address.symbol == 0 ? Sum{.number = address.number}
                                    : Sum{Byte(Tag::kSymbol, address.symbol), address.number});
  }
  // Nothing for a word that is neither a constant nor a whole value.
  std::optional<Sum> Split(const Word& word) const;
  std::optional<Address> AddressIn(const Word& word) const;

  Word Add(const Word& a, const Word& b);
  Byte SignOf(Byte byte);
  Byte Owned(int64_t owner) { return Byte(Tag::kOwned, NameOf({.number = owner})); }

  // The same byte of what the other fiber has under that name. Its stack is Others(kStack).
  Byte Others(Byte byte) { return Byte(Tag::kOthers, NameOf({byte.Plain().Part(0)}), byte.part()); }
  // What a byte with the tag kSum, kSignOf, kOwned or kOthers was made from.
  const Sum& SourceOf(Byte byte) const { return sums_[byte.name()]; }
  // Has anything been made from a value with this tag?
  bool has_base(Tag tag) const { return (base_tags_ & BitOf(tag)) != 0; }
  size_t size() const { return sums_.size(); }

 private:
  uint32_t NameOf(Sum sum);

  std::vector<Sum> sums_;
  std::map<std::pair<uint32_t, int64_t>, uint32_t> names_;
  uint32_t base_tags_ = 0;
};

}  // namespace trampc::machine
