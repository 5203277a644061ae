// The operands that each row of the table takes, in a form that is quick to match.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "compiler/isa/instructions.h"

namespace trampc {

inline constexpr size_t kMostOperands = 3;

// A set of the things that an operand may be.
using OperandClasses = uint16_t;
namespace operand_class {
enum : OperandClasses {
  kGeneral = 1 << 0,
  kCount = 1 << 1,  // cl
  kVector = 1 << 2,
  kMask = 1 << 3,
  kX87 = 1 << 4,
  kMemory = 1 << 5,
  kArea = 1 << 6,  // Memory of no one width.
  kNumber = 1 << 7,
  kTarget = 1 << 8,
  kAnyRegister = kGeneral | kCount | kVector | kMask | kX87,
  kAnyMemory = kMemory | kArea,
};
}  // namespace operand_class

struct OperandPattern {
  OperandClasses classes = 0;
  uint8_t width = 0;  // 0 for the instruction's.
};

struct OperandList {
  uint8_t count = 0;
  std::array<OperandPattern, kMostOperands> patterns;

  // `given` has one set for each operand, and then 0.
  bool Takes(const std::array<OperandClasses, kMostOperands>& given) const {
    for (size_t i = 0; i < kMostOperands; ++i) {
      if (i < count ? (given[i] & patterns[i].classes) == 0 : given[i] != 0) return false;
    }
    return true;
  }
};

const std::vector<std::vector<OperandList>>& ReadOperandLists();
// Inline, as the encoder asks for every instruction.
inline const std::vector<OperandList>& OperandListsOf(isa::RowId row) {
  static const auto& by_row = ReadOperandLists();
  return by_row[static_cast<size_t>(row)];
}

// Is it a shift or a rotation, whose second operand is a count?
bool ShiftsBits(isa::RowId row);

// Such as "reg/mem, imm8", one for each list; "" for the empty one.
std::vector<std::string> DescribeOperandLists(const isa::Row& row);
// In bits, such as "32 or 64". Empty if no operand has the instruction's width.
std::string DescribeWidths(const isa::Row& row);

}  // namespace trampc
