// The suffixes that ask for an encoding, and the instructions that each is for.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "compiler/spec/action.h"
#include "compiler/spec/operand_lists.h"

namespace trampc {

struct Suffix {
  std::string_view name;
  Form form;
  std::string_view meaning;
  bool (*is_for)(const isa::Row& row);
};

std::span<const Suffix> Suffixes();
// Null if the row has none of that name.
const Suffix* FindSuffix(const isa::Row& row, std::string_view name);

// As a spec writes it, such as "jne.near", but without a prefix. Only of a machine instruction.
std::string MnemonicOf(const Action& action);

}  // namespace trampc
