// Chooses which jumps to labels take 2 bytes.
#pragma once

#include <vector>

#include "backend_x86/code.h"
#include "compiler/instantiate/instance.h"

namespace trampc {

// Is it a jump to a label, with no suffix?
bool ChoosesItsForm(const Instruction& instruction);

// Given the code with all such jumps near, makes as many short as can be. False if none can.
bool FindShortJumps(const Instance& instance, const Code& code, std::vector<bool>& is_short);

}  // namespace trampc
