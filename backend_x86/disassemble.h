// Reads machine code back, with Zydis.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace trampc {

struct Disassembled {
  size_t offset = 0;
  size_t length = 0;
  std::string text;  // Intel syntax; "(bad)" for a byte that begins no instruction.
};

std::vector<Disassembled> Disassemble(std::span<const uint8_t> bytes, uint64_t address);

std::string Hex(std::span<const uint8_t> bytes, std::string_view separator = "");

}  // namespace trampc
