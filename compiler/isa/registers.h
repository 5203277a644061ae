// The registers of x86-64 that a spec can name and the machine follows.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace trampc {

// The registers of one kind follow one another by their hardware numbers. Only this file relies on
// that.
// clang-format off
enum Register : uint8_t {
  kRax, kRcx, kRdx, kRbx, kRsp, kRbp, kRsi, kRdi, kR8, kR9, kR10, kR11, kR12, kR13, kR14, kR15,
  kXmm0 = 16, kK0 = 48, kSt0 = 56, kSt1, kRip = 64, kNoRegister,
  kRflags  // Only contracts name it.
};
// clang-format on

inline constexpr int kGeneralRegisters = 16;
inline constexpr int kVectorRegisters = 32;
inline constexpr int kMaskRegisters = 8;
inline constexpr int kX87Registers = 8;
inline constexpr uint8_t kX87Width = 10;

constexpr Register GeneralRegister(int number) { return Register(kRax + number); }
constexpr Register VectorRegister(int number) { return Register(kXmm0 + number); }
constexpr Register MaskRegister(int number) { return Register(kK0 + number); }
constexpr Register X87Register(int number) { return Register(kSt0 + number); }

constexpr bool IsGeneral(Register id) { return id < kXmm0; }
constexpr bool IsVector(Register id) { return id >= kXmm0 && id < kK0; }
constexpr bool IsMask(Register id) { return id >= kK0 && id < kSt0; }
constexpr bool IsX87(Register id) { return id >= kSt0 && id < kRip; }

// Among those of its kind: 3 for rbx, xmm3, k3 and st3.
constexpr int NumberOf(Register id) {
  return id - (IsGeneral(id) ? kRax : IsVector(id) ? kXmm0 : IsMask(id) ? kK0 : kSt0);
}

struct SizedRegister {
  Register id = kNoRegister;
  uint8_t width = 8;     // In bytes.
  bool is_high = false;  // ah, ch, dh or bh: the second byte.

  auto operator<=>(const SizedRegister&) const = default;
};

enum class Segment : uint8_t { kNone, kFs, kGs };

// Every register that has a name, at each of its widths.
const std::vector<SizedRegister>& NamedRegisters();
std::optional<SizedRegister> FindRegister(std::string_view name);
std::string RegisterName(SizedRegister reg);
inline std::string RegisterName(Register id, uint8_t width = 8) {
  return RegisterName({id, width});
}

}  // namespace trampc
