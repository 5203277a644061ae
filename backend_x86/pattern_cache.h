// Asks xbyak once for each shape of instruction. Private to this room.
//
// A *shape* is an instruction's action, its registers and widths, and the class of each number,
// such as "from 2 to 127". The instruction is encoded at both ends of that class. If the two differ
// only in bytes that hold the number, those become a field, and the pattern serves the whole class.
#pragma once

#include <cstring>
#include <vector>

#include "backend_x86/pattern_maker.h"

namespace trampc {

class PatternCache {
 public:
  // The result lasts until the next call. Throws SpecFault.
  const Pattern& Find(const Instance& instance, const Instruction& instruction, bool is_short) {
    const Shape shape = ShapeOf(instance.encoding, instruction, is_short);
    const Entry& entry = EntryFor(shape);
    return entry.serves_shape ? entry.pattern : Make(instance, instruction, is_short, shape);
  }
  const Pattern& Nop(size_t length);

 private:
  struct Shape {
    uint64_t action = 0;
    uint64_t first_two = 0;
    uint64_t rest = 0;

    bool operator==(const Shape&) const = default;
  };
  struct Entry {
    Shape shape;
    bool is_used = false;
    bool serves_shape = false;  // Otherwise each instruction is encoded by itself.
    Pattern pattern;
  };

  // The first number of each class. Encodings change only at these.
  static constexpr std::array<int64_t, 9> kClassStarts = {
      INT64_MIN, INT32_MIN, -128, 0, 1, 2, 128, int64_t{1} << 31, int64_t{1} << 32};

  static uint64_t ClassOf(int64_t number) {
    if (number < 0) return number >= kClassStarts[2] ? 2 : number >= kClassStarts[1] ? 1 : 0;
    if (number < kClassStarts[6]) return number >= kClassStarts[5] ? 5 : 3 + number;
    return number < kClassStarts[7] ? 6 : number < kClassStarts[8] ? 7 : 8;
  }

  // An operand's kind, register, width, segment and index.
  static uint64_t HeadOf(const Value& operand) {
    uint32_t head = 0;
    std::memcpy(&head, &operand, sizeof head);
    return head;
  }

  static uint64_t NumberClassOf(const Instruction& instruction, const Value& operand) {
    if (operand.kind == Kind::kNone || operand.is_register()) return operand.number;
    if (operand.is_in_frame()) return ClassOf(operand.number - instruction.base_offset);
    if (operand.kind == Kind::kLabel || operand.is_at_label()) return 15;
    return ClassOf(operand.number) + (operand.symbol != 0 ? 16 : 0);
  }

  static Shape ShapeOf(const Encoding& encoding, const Instruction& instruction, bool is_short) {
    const Action action = instruction.action;
    const uint64_t settings = is_short + 2 * encoding.zero_with_xor + 4 * encoding.sign_extend;
    return {static_cast<uint64_t>(action.row_id) | uint64_t(action.form) << 16 |
                uint64_t(action.prefix) << 24 | settings << 32,
            HeadOf(instruction.a) | HeadOf(instruction.b) << 32,
            HeadOf(instruction.c) | NumberClassOf(instruction, instruction.a) << 32 |
                NumberClassOf(instruction, instruction.b) << 40 |
                NumberClassOf(instruction, instruction.c) << 48};
  }

  // Its own, or an unused one.
  Entry& EntryFor(const Shape& shape) {
    constexpr uint64_t kOdd = 0x9e3779b97f4a7c15;
    size_t index =
        ((shape.action * kOdd + shape.first_two) * kOdd + shape.rest) * kOdd >> (64 - kIndexBits);
    while (entries_[index].is_used && entries_[index].shape != shape)
      index = (index + 1) % kEntries;
    return entries_[index];
  }

  const Pattern& Make(const Instance& instance, const Instruction& instruction, bool is_short,
                      const Shape& shape);
  bool Generalize(const Instance& instance, const Instruction& instruction, size_t operand,
                  Pattern& pattern);

  static constexpr int kIndexBits = 9;
  static constexpr size_t kEntries = 1 << kIndexBits;

  PatternMaker maker_;
  std::vector<Entry> entries_ = std::vector<Entry>(kEntries);
  size_t used_ = 0;
  Pattern alone_;
  std::array<Pattern, 8> nops_;
};

}  // namespace trampc
