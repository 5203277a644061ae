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
    is_struct_ = argument.items[argument_field::kStruct].number != 0;
    align_ = argument.items[argument_field::kAlign].number;
    if (align_ != 0) return;
    const bool is_wide_integer = size_ == 16 && !is_struct_ && Count(AbiClass::kInteger) == 2;
    if (is_wide_integer || IsX87()) align_ = 16;
    if (Count(AbiClass::kSseUp) > 0) align_ = std::bit_ceil(size_);
  }

  uint32_t words() const { return (size_ + 7) / 8; }
  uint32_t align() const { return std::max(align_, 8U); }
  uint8_t BytesOf(uint32_t part) const { return std::min(8U, size_ - 8 * part); }
  bool IsX87() const { return ClassOf(0) == AbiClass::kX87 || ClassOf(0) == AbiClass::kComplexX87; }
  bool IsMemory() const { return ClassOf(0) == AbiClass::kMemory; }

  // The rest of these are for a convention that goes by position.
  bool FitsWord() const { return size_ <= 8 && std::has_single_bit(size_); }
  // A `_Complex float` is told from a `double` by its alignment.
  bool IsFloat() const {
    return !is_struct_ && FitsWord() && ClassOf(0) == AbiClass::kSse &&
           (align_ == 0 || align_ >= size_);
  }
  // A 16-byte integer or vector.
  bool FillsVector() const {
    return !is_struct_ && size_ == 16 &&
           (ClassOf(1) == AbiClass::kInteger || ClassOf(1) == AbiClass::kSseUp);
  }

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
  bool is_struct_ = false;
  std::span<const Value> classes_;
};

void PlaceInRegisters(const Classified& value, std::span<const Register> generals,
                      std::span<const Register> vectors, ArgumentCursor& cursor,
                      std::vector<WordPlace>& words) {
  for (uint32_t part = 0; part < value.words(); ++part) {
    WordPlace word{.argument = cursor.arguments,
                   .part = part,
                   .in_register = true,
                   .bytes = value.BytesOf(part)};
    const AbiClass word_class = value.ClassOf(part);
    if (word_class == AbiClass::kInteger && cursor.general < generals.size()) {
      word.reg = generals[cursor.general++];
    } else if (word_class == AbiClass::kSse && cursor.vector < vectors.size()) {
      word.reg = vectors[cursor.vector++];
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
  const Convention& convention = *cursor.convention;
  const bool fits =
      cursor.general + value.Count(AbiClass::kInteger) <= convention.arguments.size() &&
      cursor.vector + value.Count(AbiClass::kSse) <= convention.vector_arguments.size();
  if (fits && !value.IsMemory() && !value.IsX87()) {
    PlaceInRegisters(value, convention.arguments, convention.vector_arguments, cursor, words);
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

void PlaceByPosition(const Classified& value, ArgumentCursor& cursor,
                     std::vector<WordPlace>& words) {
  const Convention& convention = *cursor.convention;
  WordPlace word{.argument = cursor.arguments++,
                 .in_register = cursor.general < convention.arguments.size(),
                 .by_reference = !value.FitsWord()};
  if (word.in_register) {
    word.reg =
        (value.IsFloat() ? convention.vector_arguments : convention.arguments)[cursor.general];
    cursor.vector = ++cursor.general;
  } else {
    word.stack = cursor.stack_words++;
  }
  for (; word.part < value.words(); ++word.part) {
    word.bytes = value.BytesOf(word.part);
    words.push_back(word);
  }
}

void PlaceResultByPosition(const Classified& value, Register general,
                           std::vector<WordPlace>& words) {
  for (uint32_t part = 0; part < value.words(); ++part) {
    words.push_back({.part = part,
                     .in_register = true,
                     .reg = value.IsFloat() || value.FillsVector() ? kXmm0 : general,
                     .width = static_cast<uint8_t>(8 * value.words()),
                     .lane = static_cast<uint8_t>(part),
                     .bytes = value.BytesOf(part)});
  }
}

}  // namespace

void ArgumentCursor::Place(const Value& argument, std::vector<WordPlace>& words) {
  (convention->by_position ? PlaceByPosition : PlaceArgument)(Classified(argument), *this, words);
}

void ArgumentCursor::PlaceBySize(const Value& argument, std::vector<WordPlace>& words) {
  PlaceArgument(Classified(argument, true), *this, words);
}

void PlaceResult(const Value& result, Placement& placement, const Convention& convention) {
  const Classified value(result);
  placement.result_words.clear();
  placement.result_in_memory = convention.by_position
                                   ? value.words() > 0 && !value.FitsWord() && !value.FillsVector()
                                   : value.IsMemory();
  placement.end = {.general = convention.skips + (placement.result_in_memory ? 1 : 0),
                   .stack_words = convention.home_words,
                   .convention = &convention};
  if (placement.result_in_memory) {
    placement.result_words.push_back({.in_register = true, .reg = convention.results[0]});
  } else if (convention.by_position) {
    PlaceResultByPosition(value, convention.results[0], placement.result_words);
  } else {
    ArgumentCursor cursor;
    PlaceInRegisters(value, convention.results, DefaultConvention().vector_arguments, cursor,
                     placement.result_words);
  }
}

}  // namespace trampc
