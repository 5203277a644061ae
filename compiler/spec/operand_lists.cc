#include "compiler/spec/operand_lists.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace trampc {
namespace {

struct ClassName {
  char letter;  // In isa::Row::forms.
  OperandClasses operand_class;
  std::string_view word;
  bool shows_width = true;
};

constexpr auto kClassNames = std::to_array<ClassName>({
    {'r', operand_class::kGeneral, "reg"},
    {'c', operand_class::kCount, "cl", false},
    {'v', operand_class::kVector, "vec"},
    {'k', operand_class::kMask, "mask", false},
    {'s', operand_class::kX87, "st", false},
    {'m', operand_class::kMemory, "mem"},
    {'a', operand_class::kArea, "area", false},
    {'i', operand_class::kNumber, "imm"},
    {'t', operand_class::kTarget, "target", false},
});

OperandList ReadOperandList(const std::vector<isa::OperandForm>& operands) {
  OperandList list;
  for (const isa::OperandForm& operand : operands) {
    OperandPattern& pattern = list.patterns.at(list.count++);
    pattern.width = operand.width;
    for (const ClassName& name : kClassNames) {
      if (operand.takes(name.letter)) pattern.classes |= name.operand_class;
    }
  }
  return list;
}

std::string DescribePattern(const OperandPattern& pattern) {
  std::vector<std::string> choices;
  for (const ClassName& name : kClassNames) {
    if ((pattern.classes & name.operand_class) == 0) continue;
    choices.emplace_back(name.word);
    // The number that `push` extends to 64 bits is no wider than any other.
    const bool is_extended = name.letter == 'i' && pattern.width == 8;
    if (name.shows_width && pattern.width != 0 && !is_extended)
      choices.back() += std::to_string(8 * pattern.width);
  }
  return fmt::to_string(fmt::join(choices, "/"));
}

}  // namespace

const std::vector<std::vector<OperandList>>& ReadOperandLists() {
  auto& by_row = *new std::vector<std::vector<OperandList>>;
  for (const isa::Row& row : isa::Rows()) {
    std::vector<OperandList>& lists = by_row.emplace_back();
    for (const auto& operands : isa::FormsOf(row)) lists.push_back(ReadOperandList(operands));
  }
  return by_row;
}

bool ShiftsBits(isa::RowId row) {
  return std::ranges::any_of(OperandListsOf(row), [](const OperandList& list) {
    return list.patterns[1].classes == operand_class::kCount;
  });
}

std::vector<std::string> DescribeOperandLists(const isa::Row& row) {
  std::vector<std::string> texts;
  for (const OperandList& list : OperandListsOf(isa::IdOf(row))) {
    std::string& text = texts.emplace_back();
    for (size_t i = 0; i < list.count; ++i)
      text += (i > 0 ? ", " : "") + DescribePattern(list.patterns[i]);
  }
  return texts;
}

std::string DescribeWidths(const isa::Row& row) {
  const auto has_free_width = [](const OperandList& list) {
    return std::ranges::any_of(list.patterns, [](const OperandPattern& pattern) {
      using namespace operand_class;
      return pattern.width == 0 && (pattern.classes & (kGeneral | kVector | kMemory)) != 0;
    });
  };
  std::string text;
  if (std::ranges::none_of(OperandListsOf(isa::IdOf(row)), has_free_width)) return text;
  for (unsigned rest = row.widths; rest != 0;) {
    const unsigned width = rest & -rest;
    rest -= width;
    text += fmt::format("{}{}", text.empty() ? "" : rest != 0 ? ", " : " or ", 8 * width);
  }
  return text;
}

}  // namespace trampc
