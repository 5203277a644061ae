// The instructions of the language, and the pseudo-instructions that carry claims to the checker.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace trampc {

// clang-format off
enum class Opcode : uint8_t {
  kMov, kLea, kPush, kPop, kAdd, kSub, kAnd, kOr, kXor, kShl, kShr, kSar, kInc, kDec, kTest, kCmp,
  kJe, kJne, kJmp, kCall, kRet, kLeave, kFld, kFstp, kEndbr64, kInt3, kNop, kAlign, kBytes,
  kLabel,
  kEntry,  // Callers come in here; what precedes it is not run.

  // Claims about the call that follows. They emit nothing.
  kHolds,    // a holds b.
  kReads,    // a has been written.
  kOwns,     // a is private to the owner numbered b, and zero when that owner first sees it.
  kWrites,   // The callee writes a.
  kReturns,  // The callee returns a.
  kGates,    // Spec::callees[detail] must be called if and only if the result is not zero.
  kOwes,     // Spec::callees[detail] must be called later.
  kSpoils,   // Here and now, register a loses its value.

  // Bounds of the statements that the checker asked to have marked.
  kBegin, kNextElement, kEnd,
};
// clang-format on

constexpr bool IsClaim(Opcode opcode) { return opcode >= Opcode::kHolds; }
constexpr bool IsConditionalJump(Opcode opcode) {
  return opcode == Opcode::kJe || opcode == Opcode::kJne;
}
constexpr bool SetsZeroFlag(Opcode opcode) {
  return opcode >= Opcode::kAdd && opcode <= Opcode::kCmp;
}

// An encoding other than the shortest, written as a suffix: `jne.near`.
enum class Form : uint8_t { kShortest, kShort, kNear, kDisp32, kImm32, kImm64, kVia };

struct InstructionShape {
  std::string_view mnemonic;  // With its suffix.
  Opcode opcode;
  Form form;
  // The operand lists it takes, a letter an operand: r register, m slot or memory, i integer,
  // w word or address, a slot address, l label, t text. "-" is the empty list.
  std::string_view operands;
};

std::span<const InstructionShape> InstructionShapes();
std::string_view Mnemonic(Opcode opcode);

}  // namespace trampc
