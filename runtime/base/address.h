// Addresses in this process.
#pragma once

#include <cstdint>

namespace trampc::runtime {

constexpr uint64_t kPageSize = 4096;

constexpr uint64_t AlignDown(uint64_t value, uint64_t step) { return value / step * step; }
constexpr uint64_t AlignUp(uint64_t value, uint64_t step) {
  return AlignDown(value + step - 1, step);
}
constexpr uint64_t Distance(uint64_t a, uint64_t b) { return a > b ? a - b : b - a; }

template <typename T = uint8_t>
T* At(uint64_t address) {
  return reinterpret_cast<T*>(address);
}

template <typename T>
uint64_t AddressOf(T* pointer) {
  return reinterpret_cast<uint64_t>(pointer);
}

struct Range {
  uint64_t start = 0;
  uint64_t end = 0;

  uint64_t size() const { return end - start; }
  bool Contains(uint64_t address) const { return address >= start && address < end; }
};

}  // namespace trampc::runtime
