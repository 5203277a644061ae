// Where a slot lies in every configuration at once, written in the spec's own terms.
#pragma once

#include <string>

#include "compiler/resolve/declarations.h"

namespace trampc::lsp {

// Lines for the slot's address from the frame's lines and views, its size and its condition. `name`
// must be a slot of the frame.
std::string DescribeSlot(const resolve::Declarations& declarations, const std::string& name);

}  // namespace trampc::lsp
