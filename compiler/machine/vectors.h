// What is known of the vector and mask registers. Most code touches few, so only those take room.
#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <utility>
#include <vector>

#include "compiler/isa/registers.h"
#include "compiler/machine/value.h"

namespace trampc::machine {

// All of a zmm register. A mask register or an x87 value takes its first bytes.
using Wide = std::array<Byte, 64>;

inline Word WordIn(const Wide& bytes, size_t at) {
  Word word;
  std::copy_n(bytes.begin() + at, word.size(), word.begin());
  return word;
}

inline Word EntryWord(Register id, uint32_t lane = 0) {
  return Word::Named(Tag::kEntry, 8 * id + lane);
}

class Vectors {
 public:
  // A bit for each register, from xmm0 to k7.
  using Set = uint64_t;
  static constexpr Set kAll = (Set{1} << (kVectorRegisters + kMaskRegisters)) - 1;
  static constexpr Set BitOf(Register id) { return Set{1} << (id - kXmm0); }

  void Reset() {
    held_.clear();
    spoiled_ = 0;
  }
  // From now on `spoiler` is blamed for all that were spoiled in this way.
  void Spoil(Set registers, Byte spoiler);

  Word Lane(Register id, size_t lane) const;
  Wide Get(Register id) const;
  Wide& Edit(Register id);

  bool Absorb(const Vectors& other);
  size_t words() const { return 8 * held_.size(); }
  void ForEachHeldWord(const auto& visit) {
    for (auto& [id, bytes] : held_) {
      for (size_t at = 0; at < bytes.size(); at += 8)
        visit(std::span(bytes).subspan(at).template first<8>());
    }
  }

 private:
  const Wide* Find(Register id) const;

  // A register that is in neither of these is as it was at entry. None is in both.
  std::vector<std::pair<Register, Wide>> held_;
  Set spoiled_ = 0;
  Byte spoiler_;
};

}  // namespace trampc::machine
