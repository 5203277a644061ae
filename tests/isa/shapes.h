// The table spelled out: each row with each kind and width of operands that it takes.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "compiler/isa/decode.h"
#include "tests/isa/random.h"

namespace trampc::testing {

struct Shape {
  struct Operand {
    char letter = 0;  // One of those of Row::forms.
    uint16_t width = 0;
  };
  const isa::Row* row = nullptr;
  uint16_t width = 0;  // The operation's.
  std::vector<Operand> operands;
};

std::span<const Shape> ShapesOf(const isa::Row& row);
// Such as "movzx r4, m1".
std::string Describe(const Shape& shape);

// One instruction.
struct Sample {
  const isa::Row* row = nullptr;
  std::vector<isa::Operand> operands;
  bool is_locked = false;
  bool repeats = false;
};

// With any registers, addresses, numbers and prefixes that can be encoded together.
Sample RandomSample(const Shape& shape, Random& random, bool with_high_vectors = false);

}  // namespace trampc::testing
