// Chooses which jumps to labels take 2 bytes.
#pragma once

#include <vector>

#include "backend_x86/code.h"
#include "compiler/instantiate/instance.h"

namespace trampc {

// Is it a jump to a label, with no suffix?
bool ChoosesItsForm(const Instruction& instruction);

// Given the code with all jumps near, makes short those that say so, and as many as can be of
// those that do not say. False if that is none.
bool FindShortJumps(const Instance& instance, const Code& code, std::vector<bool>& is_short);

}  // namespace trampc
