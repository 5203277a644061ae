// What the System V ABI says of registers.
#pragma once

#include <array>

#include "compiler/isa/registers.h"

namespace trampc {

inline constexpr std::array kArgumentRegisters = {kRdi, kRsi, kRdx, kRcx, kR8, kR9};
inline constexpr int kVectorArgumentRegisters = 8;
inline constexpr std::array kCalleeSavedRegisters = {kRbx, kRbp, kR12, kR13, kR14, kR15};
// A callee may also change every vector and mask register.
inline constexpr std::array kScratchRegisters = {kRax, kRcx, kRdx, kRsi, kRdi,
                                                 kR8,  kR9,  kR10, kR11};

}  // namespace trampc
