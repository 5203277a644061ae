// Arguments that clang puts elsewhere than the ABI says, though it classifies their types rightly.
#pragma once

#include <string>

#include "compiler/abi/signature.h"

namespace trampc {

// Says which argument that is, and why. Empty if there is none.
std::string ClangDeparture(const Signature& signature, bool is_before_18 = true);

}  // namespace trampc
