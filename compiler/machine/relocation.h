// A hole in machine code, for an address that is not known yet.
#pragma once

#include <cstdint>

namespace trampc {

// The field at `offset` gets the address of `symbol` (0 for none) plus `addend`; the relative
// kinds then subtract the field's own address, as in ELF. For kGot32 the address is that of a word
// that holds the symbol's.
struct Relocation {
  enum class Kind : uint8_t { kAbsolute64, kAbsolute32, kRelative32, kBranch32, kGot32 };
  uint32_t offset = 0;
  Kind kind = Kind::kAbsolute64;
  uint32_t symbol = 0;  // See Case::SymbolName.
  int64_t addend = 0;

  bool is_relative() const { return kind != Kind::kAbsolute64 && kind != Kind::kAbsolute32; }
  uint32_t size() const { return kind == Kind::kAbsolute64 ? 8 : 4; }
};

}  // namespace trampc
