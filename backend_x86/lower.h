// The instructions that a spec writes under another's name, such as `mov` of a vector register.
#pragma once

#include <optional>

#include "compiler/instantiate/instance.h"

namespace trampc {

// What the machine instruction really is; nothing if it is what it says. Throws SpecFault.
std::optional<Instruction> Lower(const Instance& instance, const Instruction& instruction);

// Padding is made of nops of up to this many bytes. From 9 on, xbyak's differ between its releases.
inline int64_t LongestNop(const Spec& spec) {
  return spec.nops.empty() ? 8 : std::ssize(spec.nops);
}

}  // namespace trampc
