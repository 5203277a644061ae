// Explains where a spec's code first differs from the bytes of a case.
#pragma once

#include <span>
#include <string>

#include "backend_x86/code.h"
#include "compiler/instantiate/instance.h"

namespace trampc {

// Some indented lines: the instruction on each side, and the line of the spec that emitted it.
std::string DescribeMismatch(const Instance& instance, const Code& code,
                             std::span<const uint8_t> captured);

}  // namespace trampc
