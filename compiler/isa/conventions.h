// Calling conventions. System V's is built in, and a spec declares any other.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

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

struct Convention {
  std::string name;
  std::vector<Register> arguments;  // The general registers, in their order.
  std::vector<Register> vector_arguments;
  std::vector<Register> results;  // Likewise.
  // By register: how many of its bytes a callee gives back as it got them.
  std::array<uint8_t, kRflags + 1> kept_bytes = {};
  // Argument N has the Nth register of either list, or the Nth word of the stack. A value that does
  // not fill 1, 2, 4 or 8 bytes is copied, and the copy's address is passed.
  bool by_position = false;
  bool extends_narrow = false;    // A caller extends an integer of 1 or 2 bytes to 4.
  bool clears_direction = true;   // The direction flag is clear at a call.
  uint32_t skips = 0;             // Argument registers that carry something else. They come first.
  uint32_t home_words = 0;        // The callee's own, between its return address and its arguments.
  uint32_t stack_alignment = 16;  // Of rsp before a call.
  uint32_t red_zone = 0;

  bool keeps(Register id) const { return kept_bytes[id] != 0; }
  std::vector<SizedRegister> KeptRegisters() const;
  // Does every signature travel in the same places under both?
  bool PlacesLike(const Convention& other) const;

  // May a caller that expects `expected` call code that follows this? The stack's alignment and the
  // red zone play no part.
  bool Serves(const Convention& expected) const;

  bool operator==(const Convention&) const = default;
  void serialize(auto& archive) {
    archive(name, arguments, vector_arguments, results, kept_bytes, by_position, extends_narrow,
            clears_direction, skips, home_words, stack_alignment, red_zone);
  }
};

// What code follows unless a spec says otherwise. It has no name, and claims no red zone.
const Convention& DefaultConvention();

// Where one word of an argument, or of the result, travels.
struct WordPlace {
  uint32_t argument = 0;
  uint32_t part = 0;  // Which word of the argument.
  bool in_register = false;
  Register reg = kNoRegister;  // None for a word of padding in a value that travels in registers.
  uint8_t width = 8;           // Of all that the register carries.
  uint8_t lane = 0;            // Which word of the register; not 0 for padding.
  uint8_t bytes = 8;           // How many of its bytes mean something.
  uint32_t stack = 0;          // In words, from just above the return address.
  bool by_reference = false;   // That place has the address of a copy of the whole argument.
};

inline size_t X87ValuesIn(std::span<const WordPlace> words) {
  return std::ranges::count_if(
      words, [](const WordPlace& word) { return IsX87(word.reg) && word.lane == 0; });
}

}  // namespace trampc
