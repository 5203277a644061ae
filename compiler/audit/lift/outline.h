// Tells a stub's instructions from its data, and finds the places in it that need labels.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "compiler/audit/binary/machine_code.h"

namespace trampc::audit {

struct Outline {
  std::vector<Piece> pieces;  // They cover the code, and none runs past a target.
  std::set<uint32_t> targets;
};

Outline MakeOutline(const MachineCode& code);

// Where in the code the reference leads, if it needs no linker to get there.
std::optional<uint32_t> InnerTarget(const MachineCode& code, const Reference& reference);

}  // namespace trampc::audit
