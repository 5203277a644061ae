// A random C function, and where the ABI puts its values. It owes nothing to compiler/abi.
#pragma once

#include <string>
#include <vector>

#include "compiler/isa/registers.h"
#include "tests/isa/random.h"

namespace trampc::testing {

// A value, or the part of one that a register holds.
struct Passed {
  Register reg = kNoRegister;  // None on the stack.
  int bytes = 8;
  bool is_signed = false;
  bool is_pointer = false;
  int word = 0;        // Its first, among the words of all arguments.
  int stack_word = 0;  // If it is on the stack.

  // Callers extend a narrow integer in a register to 4 bytes, and clang's code relies on that.
  int argument_bytes() const { return IsGeneral(reg) && bytes < 4 ? 4 : bytes; }
};

struct Function {
  std::string prototype;
  std::vector<Passed> arguments;
  std::vector<Passed> results;
  int stack_words = 0;
};

Function RandomFunction(Random& random);

}  // namespace trampc::testing
