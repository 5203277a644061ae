// Arguments that clang puts elsewhere than the ABI says, though it classifies their types rightly.
#pragma once

#include <string>

#include "compiler/abi/compiler.h"
#include "compiler/abi/signature.h"

namespace trampc {

// Says which argument that is, and why. Empty if there is none, or if `compiler` is no clang.
// `taken` general registers carry something else.
std::string ClangDeparture(const Signature& signature, CCompiler compiler, uint32_t taken = 0);

}  // namespace trampc
