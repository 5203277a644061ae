// SplitMix64. The standard library's distributions differ from one library to the next.
#pragma once

#include <cstdint>
#include <iterator>

namespace trampc::search {

constexpr uint64_t Mix(uint64_t a, uint64_t b) {
  uint64_t bits = (a + 1) * 0x9e3779b97f4a7c15 + b;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

// Call it once in an expression: compilers work out operands in different orders.
class Random {
 public:
  explicit Random(uint64_t seed) : seed_(seed) {}

  uint64_t Bits() { return Mix(++drawn_, seed_); }
  uint64_t Below(uint64_t end) { return Bits() % end; }
  bool OneIn(uint64_t count) { return Below(count) == 0; }
  decltype(auto) Pick(auto& items) { return items[Below(std::size(items))]; }

 private:
  uint64_t seed_;
  uint64_t drawn_ = 0;
};

}  // namespace trampc::search
