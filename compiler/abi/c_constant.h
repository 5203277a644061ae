// C's integer constant expressions, with C's types and conversions.
#pragma once

#include <cstdint>

#include "compiler/abi/c_tokens.h"
#include "compiler/abi/c_type.h"

namespace trampc::c_abi {

// A value of type int, unsigned, long or unsigned long.
struct Constant {
  __int128 value = 0;
  uint32_t size = 4;
  bool is_signed = true;
};

// What an expression needs from the declarations around it.
class ConstantScope {
 public:
  virtual ~ConstantScope() = default;
  virtual const Constant* FindEnumerator(std::string_view name) = 0;
  virtual bool StartsType(const Token& token) = 0;
  virtual const CType* ReadCompleteTypeName() = 0;
};

Constant ReadConstant(TokenStream& tokens, ConstantScope& scope);

// Whether an integer of `size` bytes, at most 8, holds `value`.
bool Fits(__int128 value, uint32_t size, bool is_signed);

}  // namespace trampc::c_abi
