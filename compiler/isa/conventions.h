// What the System V ABI says of registers.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "compiler/isa/registers.h"

namespace trampc {

inline constexpr std::array kArgumentRegisters = {kRdi, kRsi, kRdx, kRcx, kR8, kR9};
inline constexpr int kVectorArgumentRegisters = 8;
inline constexpr auto kAllArgumentRegisters = [] {
  std::array<Register, kArgumentRegisters.size() + kVectorArgumentRegisters> all = {};
  size_t count = 0;
  for (const Register id : kArgumentRegisters) all[count++] = id;
  for (int number = 0; number < kVectorArgumentRegisters; ++number)
    all[count++] = VectorRegister(number);
  return all;
}();
inline constexpr std::array kCalleeSavedRegisters = {kRbx, kRbp, kR12, kR13, kR14, kR15};
// A callee may also change every vector and mask register.
inline constexpr std::array kScratchRegisters = {kRax, kRcx, kRdx, kRsi, kRdi,
                                                 kR8,  kR9,  kR10, kR11};

// Where one word of an argument, or of the result, travels.
struct WordPlace {
  uint32_t argument = 0;
  uint32_t part = 0;  // Which word of the argument.
  bool in_register = false;
  Register reg = kNoRegister;  // None for a word of padding in a value that travels in registers.
  uint8_t width = 8;           // Of all that the register carries.
  uint8_t lane = 0;            // Which word of the register; not 0 for padding.
  uint8_t bytes = 8;           // How many of its bytes mean something.
  uint32_t stack = 0;          // In words, from the first stack argument.
};

inline size_t X87ValuesIn(std::span<const WordPlace> words) {
  return std::ranges::count_if(
      words, [](const WordPlace& word) { return IsX87(word.reg) && word.lane == 0; });
}

}  // namespace trampc
