// Private anonymous memory for generated code. It is never writable and executable at once, and
// once executable it stays so.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "runtime/base/address.h"

namespace trampc::runtime {

// Leaves room for a 32-bit displacement to reach 512 MiB beyond a module.
constexpr uint64_t kCodeReach = uint64_t{1280} << 20;

inline bool IsInReach(Range code, Range module) {
  return Distance(code.start, module.end) < kCodeReach &&
         Distance(code.end, module.start) < kCodeReach;
}

class CodeMemory {
 public:
  // Writable pages in reach of `module`. `size` is a multiple of the page size.
  Range Allocate(Range module, uint64_t size);
  static void Seal(Range pages);
  // Returns the address of a read-only copy, in reach of `code`. `make` gets that address.
  uint64_t PlaceData(Range code, uint64_t size,
                     const std::function<std::vector<uint8_t>(uint64_t)>& make);

  // Fills an unused part of sealed pages, while other threads may be running the rest of them.
  static void Fill(uint64_t address, std::span<const uint8_t> bytes);

 private:
  std::vector<Range> unused_;
};

}  // namespace trampc::runtime
