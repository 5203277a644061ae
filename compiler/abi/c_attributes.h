// Attributes, and the macros that the kernel and glibc wrap them in.
#pragma once

#include <cstdint>

#include "compiler/abi/c_constant.h"
#include "compiler/abi/c_tokens.h"

namespace trampc::c_abi {

// The attributes that bear on layout or on the call. All others are skipped.
struct Attributes {
  bool packed = false;
  uint32_t align = 0;
  uint32_t vector_size = 0;
  uint32_t mode_size = 0;
  const Token* convention = nullptr;  // Names a calling convention other than System V's.
  const Token* asm_label = nullptr;
};

bool StartsAttribute(const TokenStream& tokens, size_t ahead = 0);

// Adds to `attributes` all that come next, if any do.
void ReadAttributes(TokenStream& tokens, ConstantScope& scope, Attributes& attributes);

}  // namespace trampc::c_abi
