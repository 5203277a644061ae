#include "backend_x86/pattern_cache.h"

#include <algorithm>
#include <span>

#include "compiler/instantiate/evaluator.h"

namespace trampc {

static_assert(offsetof(Value, symbol) == 4, "HeadOf reads all that comes before it");

// Gives the operand's number a field, unless it needs none. False if the pattern then does not
// serve the number's whole class.
bool PatternCache::Generalize(const Instance& instance, const Instruction& instruction,
                              size_t operand, Pattern& pattern) {
  const Value& value = instruction.operand(operand);
  const bool has_number = value.is_immediate() || value.is_memory() || value.is_in_frame();
  const bool is_open = std::ranges::count(std::span(pattern.fields).first(pattern.field_count),
                                          operand, &Pattern::Field::operand) > 0;
  // An open field takes any number, but an immediate may be refused for part of its class.
  if (!has_number || (is_open && !value.is_constant())) return true;
  const size_t index = ClassOf(instruction.DisplacementOf(value));
  const std::array<int64_t, 2> ends = {kClassStarts[index], index + 1 < kClassStarts.size()
                                                                ? kClassStarts[index + 1] - 1
                                                                : INT64_MAX};
  if (ends[0] == ends[1]) return true;
  std::array<Pattern, 2> encoded;
  for (const size_t i : {0, 1}) {
    Instruction other = instruction;
    Value& changed = operand == 0 ? other.a : operand == 1 ? other.b : other.c;
    changed.number = static_cast<int64_t>(static_cast<uint64_t>(ends[i]) +
                                          (value.is_in_frame() ? other.base_offset : 0));
    try {
      encoded[i] = maker_.Make(instance, other, false);
    } catch (const SpecFault&) {
      return false;
    }
    if (encoded[i].length != pattern.length) return false;
  }
  size_t first = 0;
  size_t end = pattern.length;
  while (first < end && encoded[0].bytes[first] == encoded[1].bytes[first]) ++first;
  while (first < end && encoded[0].bytes[end - 1] == encoded[1].bytes[end - 1]) --end;
  if (first == end) return true;
  for (const size_t i : {0, 1}) {
    if (end - first > sizeof ends[i] ||
        std::memcmp(&encoded[i].bytes[first], &ends[i], end - first) != 0)
      return false;
  }
  pattern.Add(Pattern::Field::Kind::kAbsolute, operand, first, end - first);
  return true;
}

const Pattern& PatternCache::Make(const Instance& instance, const Instruction& instruction,
                                  bool is_short, const Shape& shape) {
  constexpr uint8_t kEvexPrefix = 0x62;
  alone_ = maker_.Make(instance, instruction, is_short);
  if (EntryFor(shape).is_used) return alone_;
  if (++used_ > kEntries / 2) {
    entries_.assign(kEntries, {});
    used_ = 1;
  }
  Entry& entry = EntryFor(shape) = {.shape = shape, .is_used = true, .pattern = alone_};
  // EVEX has a short form for each multiple of its operand's size. A segment may come first.
  const bool has_vector =
      std::ranges::any_of(std::array{instruction.a, instruction.b},
                          [](const Value& it) { return it.is_register() && IsVector(it.reg); });
  entry.serves_shape =
      !has_vector || (alone_.bytes[0] != kEvexPrefix && alone_.bytes[1] != kEvexPrefix);
  for (size_t i = 0; i < kMostOperands && entry.serves_shape; ++i)
    entry.serves_shape = Generalize(instance, instruction, i, entry.pattern);
  return alone_;
}

const Pattern& PatternCache::Nop(size_t length) {
  Pattern& nop = nops_.at(length - 1);
  if (nop.length == 0) nop = maker_.MakeNop(length);
  return nop;
}

}  // namespace trampc
