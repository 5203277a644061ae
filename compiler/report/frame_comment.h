#pragma once

#include <string>
#include <vector>

#include "compiler/instantiate/instance.h"

namespace trampc {

// One frame as a C block comment, under the lines of `caption`.
std::string FormatFrameComment(const Spec& spec, const Frame& frame,
                               const std::vector<std::string>& caption);

}  // namespace trampc
