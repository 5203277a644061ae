// Seeded choices that are the same with every standard library.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <iterator>
#include <span>
#include <utility>

namespace trampc::testing {

class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) { state_ = Bits(); }

  // SplitMix64.
  uint64_t Bits() {
    uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
  }
  int Below(size_t limit) { return static_cast<int>(Bits() % limit); }
  int Between(int low, int high) { return low + Below(high - low + 1); }
  bool OneIn(int count) { return Below(count) == 0; }

  template <typename List>
  auto Pick(const List& list) {
    return *std::next(std::begin(list), Below(std::size(list)));
  }
  template <typename Item>
  Item Pick(std::initializer_list<Item> list) {
    return list.begin()[Below(list.size())];
  }
  template <typename List>
  void Shuffle(List& list) {
    for (size_t i = list.size(); i > 1; --i) std::swap(list[i - 1], list[Below(i)]);
  }

  // Mostly at the edge of some width, where carries, signs and zeroes arise.
  uint64_t EdgyBits() {
    const uint64_t edge = uint64_t{1} << Pick({0, 4, 7, 8, 15, 16, 31, 32, 63});
    const uint64_t nudge = Between(-1, 1);
    switch (Below(8)) {
      case 0: return nudge;
      case 1: return Below(70);
      case 2: return edge + nudge;
      case 3: return nudge - edge;
      case 4: return (Bits() & -(edge << 1)) | ((edge + nudge) & ((edge << 1) - 1));
      case 5: return Bits() & -edge;
      default: return Bits();
    }
  }

  void Fill(std::span<uint8_t> bytes) {
    for (; bytes.size() >= 8; bytes = bytes.subspan(8)) {
      const uint64_t bits = Bits();
      std::memcpy(bytes.data(), &bits, 8);
    }
    for (uint8_t& byte : bytes) byte = Bits();
  }

 private:
  uint64_t state_;
};

}  // namespace trampc::testing
