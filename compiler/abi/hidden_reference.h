// Whether gcc passes a C++ class by hidden reference.
#pragma once

#include "compiler/abi/debug_info.h"
#include "compiler/abi/die.h"

namespace trampc::c_abi {

// gcc's DWARF does not say, so the C++ ABI's rule is applied to what the class declares. Sets
// `by_reference` or `reference_doubt`, or leaves the answer to the members. `unit` names the
// compiler.
void InferHiddenReference(const Die& die, const Die& unit, DebugType& record);

}  // namespace trampc::c_abi
