// Operands with all that they mean, to compare as text.
#pragma once

#include <fmt/format.h>

#include <span>
#include <string>

#include "compiler/isa/decode.h"

namespace trampc::testing {

inline std::string OperandText(const isa::Operand& operand) {
  using Kind = isa::Operand::Kind;
  if (operand.kind == Kind::kTarget) return fmt::format(".{:+}", operand.number);
  if (operand.kind == Kind::kNumber) return fmt::format("{}:{}", operand.number, operand.width);
  if (operand.is_register()) {
    return RegisterName({operand.reg, static_cast<uint8_t>(operand.width), operand.is_high});
  }
  std::string text = operand.is_short_address ? "short " : "";
  if (operand.segment != Segment::kNone) text += operand.segment == Segment::kFs ? "fs:" : "gs:";
  text += "[" + (operand.reg != kNoRegister ? RegisterName(operand.reg) : "");
  if (operand.index != kNoRegister) {
    text += fmt::format("+{}*{}", RegisterName(operand.index), operand.scale);
  }
  return fmt::format("{}{:+}]:{}", text, operand.number, operand.width);
}

inline std::string OperandsText(std::span<const isa::Operand> operands) {
  std::string text;
  for (const isa::Operand& operand : operands) {
    text += (text.empty() ? "" : ", ") + OperandText(operand);
  }
  return text;
}

}  // namespace trampc::testing
