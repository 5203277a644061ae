#pragma once

#include <string>

#include "compiler/resolve/declarations.h"

namespace trampc {

// The frame of all configurations at once as a C block comment, in the spec's own terms.
std::string FormatGeneralFrameComment(const std::string& spec_name,
                                      const resolve::Declarations& declarations);

}  // namespace trampc
