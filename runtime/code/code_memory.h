// Private anonymous memory for generated code. It is never writable and executable at once, and
// once executable it stays so.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "runtime/base/address.h"

namespace trampc::runtime {

// A trampoline on one side of a module may jump to moved code on the other, with 32 bits. More of
// that is spent above, where the heap may begin as much as 1 GiB up.
constexpr uint64_t kReachAbove = uint64_t{1280} << 20;
constexpr uint64_t kReachBelow = uint64_t{760} << 20;

inline bool IsInReach(Range code, Range module) {
  return code.start + kReachBelow > module.end && code.end < module.start + kReachAbove;
}

// Readable pages of zeroes in reach of `module`, which take no memory yet. Throws Failure.
Range ReserveNear(Range module, uint64_t size);

// Writes to such pages and makes them executable, while other threads may be running the rest of
// them. Throws Failure.
void FillWithCode(uint64_t address, std::span<const uint8_t> bytes);

// An instruction that reaches any address, and changes no register.
constexpr size_t kFarJumpSize = 14;
std::array<uint8_t, kFarJumpSize> FarJump(uint64_t target);

}  // namespace trampc::runtime
