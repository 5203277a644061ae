// Machine code, and the holes in it for addresses that are not known yet.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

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
};

struct Code {
  std::vector<uint8_t> bytes;  // A relocation's field is zero.
  std::vector<Relocation> relocations;
  std::vector<uint32_t> offsets;  // Where each of Instance::code begins, and then the end.
  uint32_t entry = 0;             // Where callers come in.

  std::span<const uint8_t> BytesOf(size_t instruction) const {
    return std::span(bytes).subspan(offsets[instruction],
                                    offsets[instruction + 1] - offsets[instruction]);
  }
};

}  // namespace trampc
