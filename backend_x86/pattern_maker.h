// One instruction, through xbyak. Private to this room.
//
// xbyak always picks one encoding. To get another, or a field for a relocation, it is given a
// placeholder that needs the wanted form, and the bytes are corrected afterwards.
#pragma once

#include <array>
#include <string>

#include "backend_x86/fit.h"
#include "backend_x86/pattern.h"
#include "backend_x86/xbyak_calls.h"

namespace trampc {

class PatternMaker {
 public:
  // It is right for this instruction's numbers; those that are left open have fields. `is_short` is
  // for a jump to a label. Throws SpecFault.
  Pattern Make(const Instance& instance, const Instruction& instruction, bool is_short);
  Pattern MakeNop(size_t length);

 private:
  static constexpr uint32_t kPlaceholder32 = 0x7a6b5c4d;
  static constexpr uint64_t kPlaceholder64 = 0x7a6b5c4d3e2f1001;

  // pattern_maker.cc
  void Encode(const Instruction& instruction, const Fit& fit);
  void EncodeJump(const Instruction& instruction, const Fit& fit, bool is_short);
  Pattern Finish();
  [[noreturn]] void Fail(Check check, std::string message) const;

  // operands.cc
  static Xbyak::Reg RegisterOf(const Value& value);
  void SetOperands(const Instruction& instruction, const Fit& fit);
  void EmitSegment(const Value& place);
  void SetMemory(const Value& place, uint8_t width);
  void SetNumber(const Instruction& instruction, const Value& value, uint8_t width);
  void SetCount(const Instruction& instruction, const Value& value, uint8_t width);
  void RequireHighByteIsReachable(const Instruction& instruction) const;
  void AddDisplacementField();
  void AddNumberField();

  // other_encodings.cc
  bool EncodeSpecially(const Instruction& instruction);
  void EncodeThroughGot(const Instruction& instruction);
  void EncodeDisp64(const Instruction& instruction);
  void EncodeEvex(const Instruction& instruction);
  void EncodeReversed(const Instruction& instruction);
  void Call(const Instruction& instruction) {
    XbyakCallOf(instruction.action.row_id)(x86_, operands_);
  }

  std::array<uint8_t, 32> buffer_ = {};
  Xbyak::CodeGenerator x86_{buffer_.size(), buffer_.data()};

  // Of the instruction at hand.
  const Instance* instance_ = nullptr;
  const Instruction* current_ = nullptr;
  Pattern pattern_;
  XbyakOperands operands_;
  const Value* open_memory_ = nullptr;  // These have been given placeholders.
  const Value* open_number_ = nullptr;
  uint8_t open_number_bytes_ = 0;
  bool is_target_ = false;  // That number is an address to go to.
};

}  // namespace trampc
