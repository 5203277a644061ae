// One entry of DWARF, as a value.
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace trampc::c_abi {

class Die {
 public:
  explicit Die(const Dwarf_Die& die) : die_(die) {}

  Dwarf_Die* raw() const { return &die_; }
  const void* identity() const { return die_.addr; }
  int Tag() const { return dwarf_tag(&die_); }
  std::vector<Die> Children() const;
  Die Unit() const;

  // These look at this entry alone.
  bool Has(unsigned attribute) const { return dwarf_hasattr(&die_, attribute) != 0; }
  std::optional<Die> Link(unsigned attribute) const;

  // These also look at the entries that this one completes.
  bool Flag(unsigned attribute) const;
  std::optional<uint64_t> Number(unsigned attribute) const;
  std::string_view Text(unsigned attribute) const;
  std::string_view Name() const { return Text(DW_AT_name); }
  std::string_view LinkageName() const;
  std::optional<Die> Type() const;  // Nothing for void. Throws Refusal if the link is broken.

  // The entry, from the source, of which this one is an instance; else this one.
  Die Origin() const;
  // Whether it comes from C++.
  bool IsCxx() const;

 private:
  mutable Dwarf_Die die_;  // libdw caches in it.
};

}  // namespace trampc::c_abi
