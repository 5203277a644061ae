// A few instructions, the state that they start from, and how much of it the machine is told.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "tests/isa/zydis_encoder.h"
#include "tests/machine/runnable.h"

namespace trampc::testing {

// What the machine is told of a word.
struct Told {
  enum class Kind : uint8_t {
    kBits,          // All but the `unknown` ones.
    kName,          // Only that it is itself.
    kStackAddress,  // Where in the stack it points.
  };
  Kind kind = Kind::kBits;
  uint64_t unknown = 0;
};

struct Experiment {
  static constexpr int kStackBytes = 4096;  // Up to where the machine takes the entry rsp to be.
  static constexpr int kRspAt = 256;        // Among those.

  uint64_t stack_end() const { return stack_start + kStackBytes; }

  // Two traps follow the code. A jump that is taken goes to the second.
  Bytes code;
  std::vector<Sample> samples;
  ProcessorState state;
  uint64_t stack_start = 0;
  std::array<uint8_t, kStackBytes> stack;

  std::array<Told, kGeneralRegisters> generals;
  std::array<Told, kStackBytes / 8> stack_words;
  isa::FlagSet unknown_flags = 0;
  bool names_others = false;  // The vectors, the masks and the control words.
};

enum class Disclosure : uint8_t { kAll, kSome };

// One instruction, with inputs on which it mostly does not fault. One that restores state comes
// after one that saves it.
Experiment OneInstruction(const Shape& shape, Disclosure disclosure, const Processor& processor,
                          Random& random);

// Several that work on the same few registers, so that one's result is another's input.
Experiment ShortSequence(const Runnable& runnable, const Processor& processor, Random& random);

}  // namespace trampc::testing
