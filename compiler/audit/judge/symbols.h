// The symbols of a case, and those that audited code adds; and which address of the code is which
// of the contract.
#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "compiler/instantiate/case.h"
#include "compiler/machine/program.h"

namespace trampc::audit {

// Page zero is never mapped.
inline bool CanBeAddress(machine::Address address) {
  return address.symbol != 0 || static_cast<uint64_t>(address.number) >= 4096;
}

class Symbols {
 public:
  explicit Symbols(const Case& input) : input_(input) {}

  // 0 if the case has no symbol of that name.
  uint32_t OfCase(const std::string& name) const;
  // The case's, or else a new one.
  uint32_t IdOf(const std::string& name);
  bool is_of_case(uint32_t id) const { return id != 0 && id <= input_.symbol_count(); }
  const std::string& NameOf(uint32_t id) const;
  std::string Describe(machine::Address address) const;

  // The code is plain bytes at `origin`, so an address that the case lacks is whatever the code
  // first uses in its place.
  void InferFrom(machine::Address origin) { origin_ = origin; }
  // Is `found` the address that the contract means by `wanted`?
  bool Agree(machine::Address wanted, machine::Address found);
  // The names of the addresses that were inferred.
  std::vector<std::string> Inferred() const;

 private:
  const Case& input_;
  std::vector<std::string> added_;
  std::map<std::string, uint32_t> added_ids_;
  std::optional<machine::Address> origin_;
  // How far a symbol of the contract lies from one of the code. Symbol 0 is address 0.
  std::map<std::pair<uint32_t, uint32_t>, uint64_t> distances_;
};

}  // namespace trampc::audit
