// One encoded instruction in AT&T's syntax. Private to this room.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "compiler/instantiate/instance.h"

namespace trampc {

// What stands for a field of the bytes that is not just a number.
struct NamedField {
  std::string text;     // Empty if there is none.
  uint32_t offset = 0;  // In the instruction.
};

// The text is read back from the bytes, so it shows what was really chosen.
std::string SpellInstruction(const Instruction& instruction, std::span<const uint8_t> bytes,
                             const NamedField& named);

std::string SpellNumber(int64_t number);

}  // namespace trampc
