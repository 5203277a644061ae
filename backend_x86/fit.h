// Matches an instruction's operands to one of the lists of its row.
#pragma once

#include <array>
#include <string>

#include "compiler/instantiate/instance.h"

namespace trampc {

struct Fit {
  const OperandList* list = nullptr;  // Null if none fits.
  uint8_t width = 0;                  // The instruction's, in bytes; 0 if it has none.

  // 0 for an area.
  uint8_t WidthOf(size_t position) const {
    const OperandPattern& pattern = list->patterns[position];
    if (pattern.classes == operand_class::kArea) return 0;
    return pattern.width != 0 ? pattern.width : width;
  }
};

Fit FindFit(const Instruction& instruction);
// Why there is none.
std::string DescribeMisfit(const Instruction& instruction);

}  // namespace trampc
