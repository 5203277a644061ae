// Machine code, and the holes in it for addresses that are not known yet.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "compiler/machine/relocation.h"

namespace trampc {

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
