// System V classification (ABI section 3.2.3), as gcc and clang carry it out.
#pragma once

#include <stdexcept>

#include "compiler/abi/c_type.h"
#include "compiler/abi/compiler.h"
#include "compiler/abi/signature.h"

namespace trampc::c_abi {

// Why a type or a function has no trustworthy description. The catcher adds what and where.
class Refusal : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// No prototype would mend this one: the code does not follow the System V ABI.
class OtherConvention : public Refusal {
 public:
  using Refusal::Refusal;
};

// All of an AbiValue but its name and spelling, for a complete type or void. Wide vectors are
// classified as code built with AVX or AVX-512 passes them. Throws Refusal.
AbiValue Classify(const CType& type, CCompiler compiler);

}  // namespace trampc::c_abi
