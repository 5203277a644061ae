#include "compiler/machine/vectors.h"

#include <algorithm>

namespace trampc::machine {

const Wide* Vectors::Find(Register id) const {
  for (const auto& [held, bytes] : held_) {
    if (held == id) return &bytes;
  }
  return nullptr;
}

void Vectors::Spoil(Set registers, Byte spoiler) {
  if (registers == 0) return;
  std::erase_if(held_, [&](const auto& held) { return (registers & BitOf(held.first)) != 0; });
  spoiled_ |= registers;
  spoiler_ = spoiler;
}

Word Vectors::Lane(Register id, size_t lane) const {
  if (const Wide* held = Find(id)) return WordIn(*held, 8 * lane);
  return (spoiled_ & BitOf(id)) != 0 ? Word::Filled(spoiler_) : EntryWord(id, lane);
}

Wide Vectors::Get(Register id) const {
  if (const Wide* held = Find(id)) return *held;
  Wide bytes;
  for (size_t lane = 0; lane < 8; ++lane) {
    const Word word = (spoiled_ & BitOf(id)) != 0 ? Word::Filled(spoiler_) : EntryWord(id, lane);
    std::memcpy(&bytes[8 * lane], word.data(), sizeof word);
  }
  return bytes;
}

Wide& Vectors::Edit(Register id) {
  for (auto& [held, bytes] : held_) {
    if (held == id) return bytes;
  }
  Wide& bytes = held_.emplace_back(id, Get(id)).second;
  spoiled_ &= ~BitOf(id);
  return bytes;
}

bool Vectors::Absorb(const Vectors& other) {
  bool changed = (other.spoiled_ & ~spoiled_) != 0;
  Spoil(other.spoiled_ & ~spoiled_, other.spoiler_);
  for (const auto& [id, bytes] : other.held_) {
    if ((spoiled_ & BitOf(id)) == 0) Edit(id);
  }
  for (auto& [id, bytes] : held_) {
    const Wide theirs = other.Get(id);
    if (std::memcmp(&bytes, &theirs, sizeof bytes) != 0) changed |= JoinInto(bytes, theirs);
  }
  return changed;
}

}  // namespace trampc::machine
