#include "backend_x86/fit.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>

namespace trampc {
namespace {

using Classes = std::array<OperandClasses, kMostOperands>;

constexpr OperandClasses kRipAlone = 1 << 15;  // No row takes it.

OperandClasses ClassesOf(const Value& value) {
  using namespace operand_class;
  if (value.is_memory()) return kAnyMemory;
  if (value.is_immediate()) return kNumber | kTarget;
  if (value.kind == Kind::kLabel) return kTarget;
  if (!value.is_register()) return 0;
  if (value.sized_register() == SizedRegister{kRcx, 1}) return kGeneral | kCount;
  if (IsGeneral(value.reg)) return kGeneral;
  if (IsVector(value.reg)) return kVector;
  if (IsMask(value.reg)) return kMask;
  if (IsX87(value.reg)) return kX87;
  return kRipAlone;
}

Classes ClassesOf(const Instruction& instruction) {
  return {ClassesOf(instruction.a), ClassesOf(instruction.b), ClassesOf(instruction.c)};
}

bool IsOpenMemory(const Value& value) {
  return value.is_memory() && !value.is_sized && value.width == 8;
}

// The width that an operand insists on, or 0.
uint8_t OwnWidth(const Value& value, const OperandPattern& pattern) {
  if (value.is_memory()) {
    const bool has_no_width = pattern.classes == operand_class::kArea || pattern.width == kX87Width;
    return has_no_width || IsOpenMemory(value) ? 0 : value.width;
  }
  if (!value.is_register() || IsMask(value.reg) || IsX87(value.reg)) return 0;
  // The register of a double argument is as wide as the double.
  return IsVector(value.reg) && value.width == 8 ? 16 : value.width;
}

enum class Verdict : uint8_t { kFits, kWidthsDiffer, kWrongWidth };

Verdict FitWidths(const Instruction& instruction, Fit& fit) {
  for (size_t i = 0; i < fit.list->count; ++i) {
    const OperandPattern& pattern = fit.list->patterns[i];
    const uint8_t own = OwnWidth(instruction.operand(i), pattern);
    if (own == 0) continue;
    if (pattern.width != 0) {
      if (own != pattern.width) return Verdict::kWrongWidth;
    } else if (fit.width != 0 && fit.width != own) {
      return Verdict::kWidthsDiffer;
    } else {
      fit.width = own;
    }
  }
  const isa::Widths widths = instruction.action.row().widths;
  if (fit.width != 0) return (fit.width & widths) != 0 ? Verdict::kFits : Verdict::kWrongWidth;
  fit.width = std::has_single_bit(widths) ? widths : widths & 8;
  return Verdict::kFits;
}

// Does the list, rather than another operand or the default, decide how wide memory is?
bool FixesOpenMemory(const Instruction& instruction, const OperandList& list) {
  for (size_t i = 0; i < list.count; ++i) {
    if (list.patterns[i].width != 0 && IsOpenMemory(instruction.operand(i))) return true;
  }
  return false;
}

// Counts the lists that fit, up to the first that leaves no doubt.
size_t CountFits(const Instruction& instruction, Fit& last) {
  const Classes given = ClassesOf(instruction);
  size_t count = 0;
  for (const OperandList& list : OperandListsOf(instruction.action.row_id)) {
    Fit fit{&list};
    if (!list.Takes(given) || FitWidths(instruction, fit) != Verdict::kFits) continue;
    last = fit;
    if (!FixesOpenMemory(instruction, list)) return 1;
    ++count;
  }
  return count;
}

std::string DescribeOperand(const Value& value) {
  if (value.is_register()) return RegisterName(value.sized_register());
  if (!value.is_memory()) return "a number";
  return IsOpenMemory(value) ? "memory" : fmt::format("{} bits of memory", 8 * value.width);
}

}  // namespace

[[gnu::flatten]] Fit FindFit(const Instruction& instruction) {
  Fit fit;
  return CountFits(instruction, fit) == 1 ? fit : Fit{};
}

std::string DescribeMisfit(const Instruction& instruction) {
  if (Fit fit; CountFits(instruction, fit) > 1)
    return "say how wide the memory is, with byte(...) or word(...)";
  for (const OperandList& list : OperandListsOf(instruction.action.row_id)) {
    Fit fit{&list};
    if (list.Takes(ClassesOf(instruction)) && FitWidths(instruction, fit) == Verdict::kWidthsDiffer)
      return "the operands differ in width";
  }
  std::vector<std::string> given;
  for (size_t i = 0; i < kMostOperands && instruction.operand(i).kind != Kind::kNone; ++i)
    given.push_back(DescribeOperand(instruction.operand(i)));
  const isa::Row& row = instruction.action.row();
  const std::string widths = DescribeWidths(row);
  return fmt::format("`{}` does not take {}; it takes `{}`{}", row.name(),
                     fmt::join(given, " and "), fmt::join(DescribeOperandLists(row), "` or `"),
                     widths.empty() ? "" : fmt::format(", of {} bits", widths));
}

}  // namespace trampc
