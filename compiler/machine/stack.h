// What is known of each byte of the stack. Offsets are from the rsp of the entry, which most often
// points at a return address; the program's own bytes have negative ones.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "compiler/machine/value.h"

namespace trampc::machine {

class Stack {
 public:
  // On each side of the entry rsp.
  static constexpr int64_t kMostWords = 1 << 16;

  // Above the entry rsp lie the pushed words, then the return addresses, then the arguments.
  void Reset(size_t pushed_words, size_t return_words);

  // Of the word that has that name at entry, if one does.
  std::optional<int64_t> OffsetAtEntry(Byte name) const;

  // `offset` is a multiple of 8.
  Word WordAt(int64_t offset) const {
    const auto index = static_cast<size_t>(offset < 0 ? ~(offset >> 3) : offset >> 3);
    if (offset < 0) return index < own_.size() ? own_[index] : Word();
    return index < callers_.size() ? callers_[index] : AtEntry(index);
  }
  // Throws std::length_error past kMostWords.
  Word& EditWord(int64_t offset) {
    const auto index = static_cast<size_t>(~(offset >> 3));
    return offset < 0 && index < own_.size() ? own_[index] : Grow(offset);
  }

  void Read(int64_t offset, std::span<Byte> bytes) const;
  void Write(int64_t offset, std::span<const Byte> bytes);
  // Makes the bytes below `to` unwritten. Of the caller's, those below `from` are so already.
  void Drop(int64_t from, int64_t to);

  // How far down it has been written.
  int64_t lowest() const { return -8 * static_cast<int64_t>(own_.size()); }
  size_t words() const { return own_.size() + callers_.size(); }

  void ForEachWord(const auto& visit) {
    for (Word& word : own_) visit(word);
    for (Word& word : callers_) visit(word);
  }
  // Calls `visit` with each word of this and the same word of `other`.
  void ForEachPair(const Stack& other, const auto& visit) {
    if (own_.size() < other.own_.size()) own_.resize(other.own_.size());
    while (callers_.size() < other.callers_.size()) callers_.push_back(AtEntry(callers_.size()));
    const Word unwritten;
    for (size_t i = 0; i < own_.size(); ++i)
      visit(own_[i], i < other.own_.size() ? other.own_[i] : unwritten);
    for (size_t i = 0; i < callers_.size(); ++i)
      visit(callers_[i], other.WordAt(8 * static_cast<int64_t>(i)));
  }

 private:
  Word AtEntry(size_t index) const;
  Word& Grow(int64_t offset);

  // Both begin at the entry rsp, and reach only as far as the code has written.
  std::vector<Word> own_;
  std::vector<Word> callers_;
  size_t pushed_words_ = 0;
  size_t return_words_ = 1;
};

}  // namespace trampc::machine
