// What is known of the vector and mask registers. Most code touches few, so only those take room.
#pragma once

#include <algorithm>
#include <array>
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
  void Reset() { SetAll(Byte(Tag::kEntry)); }
  // Every byte of every register becomes `byte`.
  void SetAll(Byte byte) {
    held_.clear();
    others_ = byte;
  }

  Wide Get(Register id) const;
  Wide& Edit(Register id);

  bool Absorb(const Vectors& other);
  size_t words() const { return 8 * held_.size(); }
  void ForEachHeld(const auto& visit) {
    for (auto& [id, bytes] : held_) visit(bytes);
  }

 private:
  std::vector<std::pair<Register, Wide>> held_;
  Byte others_;  // With the tag kEntry, each of them is as it was at entry.
};

}  // namespace trampc::machine
