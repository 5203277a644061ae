// The x86-64 registers that a spec can name.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace trampc {

// General registers have their hardware numbers.
// clang-format off
enum Register : uint8_t {
  kRax, kRcx, kRdx, kRbx, kRsp, kRbp, kRsi, kRdi, kR8, kR9, kR10, kR11, kR12, kR13, kR14, kR15,
  kXmm0 = 16, kSt0 = 32, kSt1, kRip, kNoRegister
};
// clang-format on

inline constexpr std::array kArgumentRegisters = {kRdi, kRsi, kRdx, kRcx, kR8, kR9};
inline constexpr std::array kCalleeSavedRegisters = {kRbx, kRbp, kR12, kR13, kR14, kR15};
inline constexpr uint8_t kX87Width = 10;

constexpr bool IsGeneral(Register id) { return id < kXmm0; }
constexpr bool IsVector(Register id) { return id >= kXmm0 && id < kSt0; }
constexpr bool IsX87(Register id) { return id == kSt0 || id == kSt1; }

struct SizedRegister {
  Register id;
  uint8_t width;  // In bytes.
};

std::optional<SizedRegister> FindRegister(std::string_view name);
std::string RegisterName(Register id, uint8_t width = 8);

}  // namespace trampc
