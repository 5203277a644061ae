// How DWARF numbers the general registers.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>

#include "compiler/isa/registers.h"

namespace trampc {

inline constexpr std::array kByDwarfNumber = {kRax, kRdx, kRcx, kRbx, kRsi, kRdi, kRbp, kRsp,
                                              kR8,  kR9,  kR10, kR11, kR12, kR13, kR14, kR15};

// Of a general register, or of rip: the column of the return address comes next after theirs.
constexpr uint8_t DwarfNumber(Register id) {
  return std::ranges::find(kByDwarfNumber, id) - kByDwarfNumber.begin();
}

// Nothing for one that is not a general register.
constexpr std::optional<Register> RegisterOfDwarf(uint64_t number) {
  return number < kByDwarfNumber.size() ? std::optional(kByDwarfNumber[number]) : std::nullopt;
}

}  // namespace trampc
