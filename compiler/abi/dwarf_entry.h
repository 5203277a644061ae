// Compares a signature with where DWARF says the arguments are as the function starts.
#pragma once

#include <cstdint>
#include <vector>

#include "compiler/abi/die.h"
#include "compiler/abi/signature.h"

namespace trampc::c_abi {

struct FunctionEntry {
  Die function;
  uint64_t address = 0;
  std::vector<std::optional<Die>> parameters;  // One per argument: the entry with its location.
  // The optimiser was free to change the parameters, so each must be seen in its place.
  bool needs_proof = false;
};

// Throws Refusal.
void ConfirmEntry(const FunctionEntry& entry, const Signature& signature);

}  // namespace trampc::c_abi
