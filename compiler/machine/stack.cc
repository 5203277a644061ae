#include "compiler/machine/stack.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

namespace trampc::machine {

void Stack::Reset(size_t pushed_words, size_t return_words) {
  own_.clear();
  callers_.clear();
  pushed_words_ = pushed_words;
  return_words_ = return_words;
}

std::optional<int64_t> Stack::OffsetAtEntry(Byte name) const {
  const size_t arguments = pushed_words_ + return_words_;
  if (name.tag() == Tag::kCallerStack) return 8 * (arguments + name.name());
  for (size_t index = 0; index < arguments; ++index) {
    if (AtEntry(index).front() == name) return 8 * index;
  }
  return std::nullopt;
}

Word Stack::AtEntry(size_t index) const {
  if (index < pushed_words_) return Word::Named(Tag::kPushed, index);
  index -= pushed_words_;
  if (index >= return_words_) return Word::Named(Tag::kCallerStack, index - return_words_);
  return Word::ReturnAddress(index + 1 == return_words_ ? Return::kToCaller : Return::kToFunction);
}

Word& Stack::Grow(int64_t offset) {
  const auto index = static_cast<size_t>(offset < 0 ? ~(offset >> 3) : offset >> 3);
  if (index >= kMostWords)
    throw std::length_error(fmt::format("stacks of more than {} words", kMostWords));
  if (offset < 0) {
    own_.resize(index + 1);
    return own_[index];
  }
  while (callers_.size() <= index) callers_.push_back(AtEntry(callers_.size()));
  return callers_[index];
}

void Stack::Read(int64_t offset, std::span<Byte> bytes) const {
  while (!bytes.empty()) {
    const Word word = WordAt(offset & -8);
    const size_t count = std::min<size_t>(bytes.size(), 8 - (offset & 7));
    std::copy_n(word.begin() + (offset & 7), count, bytes.begin());
    offset += static_cast<int64_t>(count);
    bytes = bytes.subspan(count);
  }
}

void Stack::Write(int64_t offset, std::span<const Byte> bytes) {
  while (!bytes.empty()) {
    const size_t count = std::min<size_t>(bytes.size(), 8 - (offset & 7));
    std::copy_n(bytes.begin(), count, EditWord(offset & -8).begin() + (offset & 7));
    offset += static_cast<int64_t>(count);
    bytes = bytes.subspan(count);
  }
}

void Stack::Drop(int64_t from, int64_t to) {
  to = std::min(to, 8 * kMostWords);
  if (to <= lowest()) return;
  const int64_t first_kept = to & -8;
  own_.resize(std::max<int64_t>(-first_kept / 8, 0));
  for (int64_t word = std::max<int64_t>(from & -8, 0); word < first_kept; word += 8)
    EditWord(word) = {};
  if (to != first_kept) std::fill_n(EditWord(first_kept).begin(), to & 7, Byte());
}

}  // namespace trampc::machine
