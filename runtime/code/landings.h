// The jumps that puns lead to. A pun's borrowed bytes dictate the address, so each may need a page.
#pragma once

#include <cstdint>
#include <map>
#include <set>

#include "runtime/base/address.h"

namespace trampc::runtime {

class Landings {
 public:
  // An address in `window` that is kept for `function` from now on, or 0 if there is none.
  uint64_t Find(Range window, uint64_t function);
  // Throws Failure.
  static void Aim(uint64_t landing, uint64_t target);

 private:
  bool IsUnused(uint64_t address) const;
  bool Own(uint64_t page);

  std::map<uint64_t, uint64_t> functions_;  // By their landings.
  std::set<uint64_t> pages_;
};

}  // namespace trampc::runtime
