// Reads machine code back, with Zydis.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace trampc {

// A number among the bytes of an instruction. Its size is 0 if there is none.
struct NumberField {
  uint8_t offset = 0;
  uint8_t size = 0;
  int64_t value = 0;
  bool is_relative = false;  // To the instruction's end.
};

struct Disassembled {
  size_t offset = 0;
  size_t length = 0;
  std::string text;  // Intel syntax; "(bad)" for a byte that begins no instruction.
  bool is_valid = false;
  bool goes_on = false;  // The next instruction may run after it.
  NumberField displacement;
  NumberField immediate;
};

// `bytes` may not be empty.
Disassembled DisassembleFirst(std::span<const uint8_t> bytes, uint64_t address);
std::vector<Disassembled> Disassemble(std::span<const uint8_t> bytes, uint64_t address);

std::string Hex(std::span<const uint8_t> bytes, std::string_view separator = "");

}  // namespace trampc
