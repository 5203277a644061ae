#include "compiler/instantiate/placement.h"

#include <algorithm>
#include <array>
#include <bit>

#include "compiler/abi/signature.h"
#include "compiler/isa/conventions.h"
#include "compiler/spec/spec.h"

namespace trampc {
namespace {

// An Argument with `classes` and `align` worked out where it does not give them.
class Classified {
 public:
  explicit Classified(const Value& argument, bool by_size = false)
      : size_(argument.items[argument_field::kSize].number) {
    const Value& classes = argument.items[argument_field::kClasses];
    if (!by_size && classes.kind == Kind::kList) classes_ = classes.elements();
    if (by_size) return;
    align_ = argument.items[argument_field::kAlign].number;
    if (align_ != 0) return;
    const bool is_wide_integer = size_ == 16 &&
                                 argument.items[argument_field::kStruct].number == 0 &&
                                 Count(AbiClass::kInteger) == 2;
    if (is_wide_integer || IsX87()) align_ = 16;
    if (Count(AbiClass::kSseUp) > 0) align_ = std::bit_ceil(size_);
  }

  uint32_t words() const { return (size_ + 7) / 8; }
  uint32_t align() const { return std::max(align_, 8U); }
  uint8_t BytesOf(uint32_t part) const { return std::min(8U, size_ - 8 * part); }
  bool IsX87() const { return ClassOf(0) == AbiClass::kX87 || ClassOf(0) == AbiClass::kComplexX87; }
  bool IsMemory() const { return ClassOf(0) == AbiClass::kMemory; }

  AbiClass ClassOf(uint32_t part) const {
    if (classes_.empty()) return size_ <= 16 ? AbiClass::kInteger : AbiClass::kMemory;
    return static_cast<AbiClass>(classes_[std::min<size_t>(part, classes_.size() - 1)].number);
  }

  uint32_t Count(AbiClass wanted) const {
    uint32_t count = 0;
    for (uint32_t part = 0; part < std::min(words(), 8U); ++part) count += ClassOf(part) == wanted;
    return count;
  }

 private:
  uint32_t size_;
  uint32_t align_ = 0;
  std::span<const Value> classes_;
};

void PlaceInRegisters(const Classified& value, std::span<const Register> generals,
                      ArgumentCursor& cursor, std::vector<WordPlace>& words) {
  for (uint32_t part = 0; part < value.words(); ++part) {
    WordPlace word{.argument = cursor.arguments,
                   .part = part,
                   .in_register = true,
                   .bytes = value.BytesOf(part)};
    const AbiClass word_class = value.ClassOf(part);
    if (word_class == AbiClass::kInteger && cursor.general < generals.size()) {
      word.reg = generals[cursor.general++];
    } else if (word_class == AbiClass::kSse) {
      word.reg = static_cast<Register>(kXmm0 + cursor.vector++);
      if (value.Count(AbiClass::kSseUp) > 0) word.width = 8 * (1 + value.Count(AbiClass::kSseUp));
    } else if (word_class == AbiClass::kSseUp && part > 0) {
      word.reg = words.back().reg;
      word.width = words.back().width;
      word.lane = words.back().lane + 1;
    } else if (value.IsX87()) {
      word.reg = part < 2 ? kSt0 : kSt1;
      word.width = kX87Width;
      word.lane = part % 2;
      word.bytes = word.lane == 0 ? 8 : kX87Width - 8;
    } else {
      word.lane = 1;
      word.bytes = 0;
    }
    words.push_back(word);
  }
}

void PlaceArgument(const Classified& value, ArgumentCursor& cursor, std::vector<WordPlace>& words) {
  const bool fits = cursor.general + value.Count(AbiClass::kInteger) <= kArgumentRegisters.size() &&
                    cursor.vector + value.Count(AbiClass::kSse) <= kVectorArgumentRegisters;
  if (fits && !value.IsMemory() && !value.IsX87()) {
    PlaceInRegisters(value, kArgumentRegisters, cursor, words);
  } else if (value.words() > 0) {
    const uint32_t step = value.align() / 8;
    cursor.stack_words = (cursor.stack_words + step - 1) / step * step;
    cursor.stack_align = std::max(cursor.stack_align, value.align());
    for (uint32_t part = 0; part < value.words(); ++part) {
      words.push_back({.argument = cursor.arguments,
                       .part = part,
                       .bytes = value.BytesOf(part),
                       .stack = cursor.stack_words++});
    }
  }
  ++cursor.arguments;
}

}  // namespace

void ArgumentCursor::Place(const Value& argument, std::vector<WordPlace>& words) {
  PlaceArgument(Classified(argument), *this, words);
}

void ArgumentCursor::PlaceBySize(const Value& argument, std::vector<WordPlace>& words) {
  PlaceArgument(Classified(argument, true), *this, words);
}

void PlaceResult(const Value& result, Placement& placement) {
  const Classified value(result);
  placement.result_words.clear();
  placement.result_in_memory = value.IsMemory();
  placement.end = {.general = placement.result_in_memory ? 1U : 0U};
  if (placement.result_in_memory) {
    placement.result_words.push_back({.in_register = true, .reg = kRax});
    return;
  }
  ArgumentCursor cursor;
  PlaceInRegisters(value, std::array{kRax, kRdx}, cursor, placement.result_words);
}

}  // namespace trampc
