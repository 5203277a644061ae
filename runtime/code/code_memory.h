// Private anonymous memory for generated code. It is never writable and executable at once, and
// once executable it stays so.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "runtime/base/address.h"

namespace trampc::runtime {

// Leaves room for a 32-bit displacement to reach 512 MiB beyond a module.
constexpr uint64_t kCodeReach = uint64_t{1280} << 20;

inline bool IsInReach(Range code, Range module) {
  return Distance(code.start, module.end) < kCodeReach &&
         Distance(code.end, module.start) < kCodeReach;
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
