// Terms with their names resolved, lets expanded, types known and constants folded. Equal
// expressions are one node, so an ExprId can be compared and its value remembered.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "compiler/spec/value.h"

namespace trampc {

using ExprId = uint32_t;
inline constexpr ExprId kNoExpr = UINT32_MAX;

struct Type {
  Kind kind = Kind::kNone;
  Kind element = Kind::kNone;  // For a list; kNone if it is the empty list.
  bool is_array = false;       // For a slot.
  uint32_t detail = kNoIndex;  // The record (also of a list's elements), or a slot's struct.
  uint8_t width = 8;           // In bytes, of a slot's number or of each number in it.

  auto operator<=>(const Type&) const = default;
  void serialize(auto& archive) { archive(kind, element, is_array, detail, width); }
};

// a, b and c are the operands. A loop's variable is known by its `level`: how many loops enclose
// it.
enum class Op : uint8_t {
  kConstant,  // number, which indexes Spec::names for text; or reg.
  kInput,     // Spec::inputs[number]
  kAbi,       // AbiFact(number) of the signature, by the convention a or else the caller's.
  kVariable,  // The current element of loop `level`.
  kPosition,  // Its position in the list.
  kEarlier,   // The elements before it.
  kField,     // Field `number` of a.
  kNot,
  kAnd,
  kOr,
  kEqual,
  kLess,
  kAdd,  // From here to kShiftRight: arithmetic on integers.
  kSubtract,
  kMultiply,
  kDivide,
  kRemainder,
  kShiftLeft,
  kShiftRight,
  kConditional,
  kList,
  kConcatenate,
  kRange,
  kReverse,
  kFilter,    // The elements of a for which b holds, with each as variable `level`.
  kSum,       // The sum of b over a, likewise.
  kCount,     // The length of a.
  kElement,   // a[b]
  kContains,  // b is in a.
  kToWord,    // The integer a as a word.
  kDisplace,  // The word or place a, moved by b bytes. number is the size of an array there.
  kSetBits,   // The word a with Spec::bit_fields[number] set to b.
  kSlot,      // Spec::slots[number]
  kResize,    // The register or place a, `number` bytes wide.
  kAddressOf,
  kDistance,  // Bytes from the slot address b up to a.
  kMemory,    // Segment(number):[a + b], or with four operands [a + b + c * d].
  kFrameSize,
  kRetag,  // The integer a as a value of this node's kind.
  kVia,    // The slot b, reached through the register a.
  kQuote,  // a, which a claim takes as this node's kind says.
};

// What a convention makes of the signature.
enum class AbiFact : uint8_t {
  kWords,
  kPackedWords,
  kResultWords,
  kStackWords,
  kStackAlign,
  kResultInMemory,
};

struct Expr {
  Op op = Op::kConstant;
  Type type;
  uint8_t level = 0;
  SizedRegister reg;
  int64_t number = 0;
  std::vector<ExprId> operands;

  // These follow from the above.
  uint16_t free_levels = 0;  // A bit for each enclosing loop whose variable it reads.
  uint16_t depth = 1;
  bool needs_frame = false;

  bool is_register(Register id) const {
    return op == Op::kConstant && type.kind == Kind::kRegister && reg.id == id;
  }
  auto operator<=>(const Expr&) const = default;
  void serialize(auto& archive) {
    archive(op, type, level, reg.id, reg.width, reg.is_high, number, operands, free_levels, depth,
            needs_frame);
  }
};

// Nothing if the result does not exist or does not fit in 64 signed bits.
inline std::optional<int64_t> Arithmetic(Op op, int64_t a, int64_t b) {
  int64_t result = 0;
  bool fails = true;
  switch (op) {
    case Op::kAdd: fails = __builtin_add_overflow(a, b, &result); break;
    case Op::kSubtract: fails = __builtin_sub_overflow(a, b, &result); break;
    case Op::kMultiply: fails = __builtin_mul_overflow(a, b, &result); break;
    case Op::kDivide:
    case Op::kRemainder:
      fails = b == 0 || (a == INT64_MIN && b == -1);
      if (!fails) result = op == Op::kDivide ? a / b : a % b;
      break;
    case Op::kShiftLeft:
      fails = b < 0 || b > 62 || __builtin_mul_overflow(a, int64_t{1} << b, &result);
      break;
    case Op::kShiftRight:
      fails = b < 0 || b > 63;
      if (!fails) result = a >> b;
      break;
    default: break;
  }
  if (fails) return std::nullopt;
  return result;
}

}  // namespace trampc
