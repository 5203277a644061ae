// What a term of the language evaluates to, and what an instruction takes as an operand.
#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <string>

#include "compiler/isa/registers.h"
#include "compiler/spec/ids.h"

namespace trampc {

enum class Kind : uint8_t {
  kNone,         // Also an input or field that takes its default.
  kBool,         // number
  kInt,          // number
  kWord,         // Any 64 bits, such as an address: symbol (0 for none) + number.
  kEnum,         // number indexes Spec::names.
  kText,         // text
  kRecord,       // items, one per field
  kList,         // items[0 .. size)
  kRegister,     // `width` bytes of reg, from byte `number`: 1 for ah, else 0.
  kSlot,         // The `width` bytes at offset `number` of the frame, named as `slot`, through reg.
  kSlotAddress,  // The address of such bytes.
  kMemory,       // The `width` bytes at segment:[reg + index * scale + symbol + number].
  kLabel,        // number
  kConvention,   // number indexes Spec::conventions.
  // The rest only appear in claims.
  kCallerWord,  // Word `number` of the caller's arguments.
  kResult,      // Word `number` of the function's result so far.
  kVerdict,     // What a hook returns to replace the call: anything but zero.
  kToken,       // What the extern with `returns NAME` last returned; number indexes Spec::names.
  kEnd,         // The address just past the code.
  // Only types have these. The value is that of the place, or of the slot's address, that is named.
  kAtEntry,  // What the place held at entry.
  kOthers,   // That, or the slot's address, as it is for the fiber on the other stack.
};

constexpr bool IsNumeric(Kind kind) {
  return kind == Kind::kBool || kind == Kind::kInt || kind == Kind::kWord;
}

constexpr bool IsPlace(Kind kind) { return kind == Kind::kSlot || kind == Kind::kMemory; }

// The evaluator copies these all the time, so one fits in two registers.
struct Value {
  // Memory with this symbol is at rip, and at the label `number`.
  static constexpr uint32_t kLabelSymbol = UINT32_MAX;

  Kind kind = Kind::kNone;
  Register reg : 7 = kNoRegister;
  bool is_sized : 1 = false;  // The spec gave this memory its width; else an instruction may.
  uint8_t width = 8;
  uint8_t segment_number : 2 = 0;
  uint8_t index_number : 4 = kRsp;  // As in the hardware, rsp stands for no index.
  uint8_t scale_shift : 2 = 0;
  union {
    uint32_t symbol = 0;
    uint32_t slot;
    uint32_t size;
  };
  union {
    int64_t number = 0;
    const Value* items;
    const std::string* text;
  };

  static Value Of(Kind kind, int64_t number) {
    Value value{.kind = kind};
    value.number = number;
    return value;
  }
  static Value Of(Kind kind, std::span<const Value> items) {
    Value value{.kind = kind};
    value.size = static_cast<uint32_t>(items.size());
    value.items = items.data();
    return value;
  }
  static Value Of(SizedRegister reg) {
    Value value{.kind = Kind::kRegister, .reg = reg.id, .width = reg.width};
    value.number = reg.is_high ? 1 : 0;
    return value;
  }
  static Value Of(LabelId label) { return Of(Kind::kLabel, label.index); }
  static Value Of(const std::string* text) {
    Value value{.kind = Kind::kText};
    value.text = text;
    return value;
  }
  static Value Bool(bool truth) { return Of(Kind::kBool, truth ? 1 : 0); }
  static Value Int(int64_t number) { return Of(Kind::kInt, number); }

  std::span<const Value> elements() const { return {items, size}; }
  SizedRegister sized_register() const { return {reg, width, number != 0}; }
  Segment segment() const { return static_cast<Segment>(segment_number); }
  LabelId label() const { return LabelId(number); }
  Register index() const {
    return index_number == kRsp ? kNoRegister : GeneralRegister(index_number);
  }
  int scale() const { return 1 << scale_shift; }
  // A general register other than rsp, times 1, 2, 4 or 8.
  void SetIndex(Register id, unsigned factor) {
    index_number = NumberOf(id);
    scale_shift = std::countr_zero(factor);
  }
  bool is_register() const { return kind == Kind::kRegister; }
  bool is_in_frame() const { return kind == Kind::kSlot || kind == Kind::kSlotAddress; }
  bool is_at_label() const { return kind == Kind::kMemory && symbol == kLabelSymbol; }
  bool is_memory() const { return IsPlace(kind); }
  bool is_immediate() const { return kind == Kind::kInt || kind == Kind::kWord; }
  bool is_constant() const { return is_immediate() && symbol == 0; }
};

static_assert(sizeof(Value) == 16);

// Equality of anything but lists and records. An address that is not known equals only itself.
inline bool SameScalar(const Value& a, const Value& b) {
  if (a.kind == Kind::kText) return *a.text == *b.text;
  return a.number == b.number && a.symbol == b.symbol && a.reg == b.reg &&
         a.segment() == b.segment() && a.index_number == b.index_number &&
         a.scale_shift == b.scale_shift;
}

}  // namespace trampc
