// One encoded instruction, with room for what differs between its uses. Private to this room.
#pragma once

#include <array>
#include <cstdint>

#include "compiler/machine/relocation.h"

namespace trampc {

struct Pattern {
  struct Field {
    enum class Kind : uint8_t {
      kAbsolute,  // The operand's number or displacement, or a relocation for its symbol.
      kRelative,  // The distance to it from the end of the instruction.
      kBranch,    // The same, to go there.
      kGot,
      kLabel,
    };
    Kind kind;
    uint8_t operand;
    uint8_t offset;
    uint8_t width;
  };

  void Add(Field::Kind kind, size_t operand, size_t offset, size_t width) {
    fields[field_count++] = {kind, static_cast<uint8_t>(operand), static_cast<uint8_t>(offset),
                             static_cast<uint8_t>(width)};
  }

  std::array<uint8_t, 16> bytes = {};
  uint8_t length = 0;
  uint8_t field_count = 0;
  std::array<Field, 2> fields = {};
};

}  // namespace trampc
