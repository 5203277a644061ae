// The table of instructions in words, for the reference page and the editor.
#pragma once

#include <string>

#include "compiler/isa/instructions.h"

namespace trampc {

// A few lines: its operand lists, widths, flags and suffixes.
std::string DescribeInstruction(const isa::Row& row);

// The Markdown that ends docs/reference/instructions.md.
std::string FormatInstructionTables();

}  // namespace trampc
