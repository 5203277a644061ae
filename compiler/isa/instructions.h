// The one table of instructions: what each is called, what operands it takes, and what it does.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/isa/flags.h"

namespace trampc::isa {

// What an instruction does. The machine has one rule for each.
// clang-format off
enum class Operation : uint8_t {
  kNothing, kTrap,
  kMove, kZeroExtend, kSignExtend, kWidenAccumulator, kSpreadSign, kAddress, kMoveIf, kSetIf,
  kExchange, kExchangeAdd, kCompareExchange, kSwapBytes, kCopyString, kFillString, kReadClock,
  kReadClockAndCore,
  kPush, kPop, kLeave, kPushFlags, kPopFlags,
  kAdd, kSubtract, kIncrement, kDecrement, kNegate, kAnd, kOr, kXor, kNot,
  kShiftLeft, kShiftRight, kShiftRightSigned, kRotateLeft, kRotateRight,
  kMultiply, kMultiplySigned, kDivide, kDivideSigned,
  kTestBit, kSetBit, kClearBit, kFlipBit, kCountBits, kCountLeadingZeros, kCountTrailingZeros,
  kLowestBit, kHighestBit,
  kClearFlag, kSetFlag, kFlipFlag, kFlagsToAh, kAhToFlags,
  kJump, kJumpIf, kCall, kReturn,
  kMoveVector, kMoveScalar, kMoveLow, kMoveHigh, kMoveZeroing, kXorVector, kZeroUpper, kZeroVectors,
  kLoadX87, kStoreX87, kLoadMxcsr, kStoreMxcsr, kLoadX87Control, kStoreX87Control,
  kSaveLegacy, kRestoreLegacy, kSaveState, kSaveChangedState, kSaveCompactState, kRestoreState,
};
// clang-format on

// What an instruction does with its first operand. It only reads the others, unless it exchanges.
enum class Use : uint8_t { kNone, kReads, kWrites, kUpdates };

struct FlagEffect {
  FlagSet reads = 0;
  FlagSet writes = 0;
  FlagSet spoils = 0;  // The manual leaves these undefined.
};

enum Trait : uint8_t {
  kLockable = 1 << 0,     // It takes `lock` if its first operand is memory.
  kRepeatable = 1 << 1,   // It takes `rep`.
  kAligned = 1 << 2,      // It faults unless its memory is aligned: to 16, 64, or its width.
  kClearsUpper = 1 << 3,  // It zeroes a vector register past the bytes that it writes.
  kHighVectors = 1 << 4,  // It also takes vector registers 16 to 31.
  kPrivileged = 1 << 5,   // Only the kernel may run it.
};

// A set of widths in bytes, such as 4 | 8.
using Widths = uint8_t;

struct Row {
  std::string names;  // Between spaces. The first is the usual one, and Zydis knows one of them.
  Operation operation = Operation::kNothing;
  Use first = Use::kNone;
  // The operand lists that it takes, between spaces. An operand is one or more of these letters:
  //   r general register   m memory   i number   v vector register   k mask register
  //   s x87 register       c cl       t label or address to go to    a memory of no one width
  // A number after the letters fixes the operand's width in bytes. The others all have one width
  // out of `widths`. "-" is the empty list.
  std::string_view forms;
  Widths widths = 0;
  FlagEffect flags;
  uint8_t traits = 0;
  Condition condition;

  std::string_view name() const { return std::string_view(names).substr(0, names.find(' ')); }
  bool has(Trait trait) const { return (traits & trait) != 0; }
  bool writes_first() const { return first == Use::kWrites || first == Use::kUpdates; }
};

// A row of the table.
enum class RowId : uint16_t {};

const std::vector<Row>& MakeRows();
// Inline, as every step of the encoder and the machine asks for a row.
inline std::span<const Row> Rows() {
  static const std::vector<Row>& table = MakeRows();
  return table;
}
inline const Row& RowOf(RowId id) { return Rows()[static_cast<size_t>(id)]; }
inline RowId IdOf(const Row& row) { return static_cast<RowId>(&row - Rows().data()); }
// By any of its names. Null if there is none.
const Row* FindRow(std::string_view name);

// One operand of Row::forms.
struct OperandForm {
  std::string_view letters;
  uint8_t width = 0;  // 0 for the instruction's.

  bool takes(char letter) const { return letters.find(letter) != std::string_view::npos; }
};
std::vector<std::vector<OperandForm>> FormsOf(const Row& row);

}  // namespace trampc::isa
