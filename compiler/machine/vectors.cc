#include "compiler/machine/vectors.h"

#include <algorithm>

namespace trampc::machine {

Wide Vectors::Get(Register id) const {
  for (const auto& [held, bytes] : held_) {
    if (held == id) return bytes;
  }
  Wide bytes;
  bytes.fill(others_);
  if (others_.tag() != Tag::kEntry) return bytes;
  for (uint32_t lane = 0; lane < 8; ++lane)
    std::ranges::copy(EntryWord(id, lane), bytes.begin() + 8 * lane);
  return bytes;
}

Wide& Vectors::Edit(Register id) {
  for (auto& [held, bytes] : held_) {
    if (held == id) return bytes;
  }
  return held_.emplace_back(id, Get(id)).second;
}

bool Vectors::Absorb(const Vectors& other) {
  for (const auto& [id, bytes] : other.held_) Edit(id);
  bool changed = false;
  for (auto& [id, bytes] : held_) changed |= JoinInto(bytes, other.Get(id));
  return JoinInto({&others_, 1}, {&other.others_, 1}) || changed;
}

}  // namespace trampc::machine
