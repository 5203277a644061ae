// The types of which Microsoft's x64 convention says nothing, or which gcc and clang pass in
// different ways under `ms_abi`.
#pragma once

#include <string>

#include "compiler/abi/compiler.h"
#include "compiler/abi/signature.h"

namespace trampc {

// Says why the signature may be misplaced. Empty if it is not.
std::string MicrosoftDeparture(const Signature& signature, CCompiler compiler);

// gcc passes a small vector and a `__float128` as it does a struct, so they become one. A case has
// no other way to tell them from a `double` and an `__m128`.
Signature AsMicrosoftPasses(Signature signature);

}  // namespace trampc
