// One pass of xbyak over an instance. Private to this room.
//
// xbyak always picks one encoding. To get another, or a field for a relocation, it is given a
// placeholder that needs the wanted form, and the bytes are corrected afterwards.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "backend_x86/code.h"
#include "backend_x86/fit.h"
#include "backend_x86/xbyak_calls.h"

namespace trampc {

class Assembler {
 public:
  explicit Assembler(size_t capacity);

  // `is_short` says which jumps to make short; if it is empty, their suffixes do. Throws SpecFault.
  void Assemble(const Instance& instance, const std::vector<bool>& is_short, Code& code);

  size_t capacity() const { return buffer_.size(); }
  // The first address that is past `max_distance`.
  struct Unreachable {
    uint64_t address;
    const Statement* statement;
  };
  const std::optional<Unreachable>& unreachable() const { return unreachable_; }

 private:
  static constexpr uint32_t kPlaceholder32 = 0x7a6b5c4d;
  static constexpr uint64_t kPlaceholder64 = 0x7a6b5c4d3e2f1001;

  struct Label {
    Xbyak::Label xbyak;
    std::optional<size_t> offset;
    // Of those that come before it, the first has furthest to go.
    const Instruction* first_short_jump = nullptr;
    size_t first_short_jump_end = 0;
  };

  // The distance in `mem[rip + LABEL]`, which is filled in once every label is placed.
  struct LabelField {
    LabelId label;
    size_t field;
    size_t end;  // Of its instruction.
  };

  // xbyak fills these in bit by bit, so it is quicker to copy one than to make it.
  struct GeneralRegisters {
    GeneralRegisters();
    std::array<std::array<Xbyak::Reg, kGeneralRegisters>, 9> by_width;  // In bytes.
    std::array<Xbyak::RegExp, kGeneralRegisters + 1> as_base;           // The last is no base.
  };

  // assembler.cc
  void EmitDirective();
  void EmitMachine(bool is_short);
  void Encode(const Instruction& instruction, const Fit& fit);
  void AimAtLabel(bool is_short);
  void PlaceLabel();
  void RequireShortReach(int64_t distance) const;
  void Pad(int64_t length);
  void Fill(size_t field, int64_t value, size_t width);
  [[noreturn]] void Fail(Check check, std::string message) const;

  // operands.cc
  Xbyak::Reg RegisterOf(const Value& value) const;
  void SetOperands(const Instruction& instruction, const Fit& fit);
  void EmitSegment(const Value& place);
  void SetMemory(const Value& place, uint8_t width);
  void SetNumber(const Instruction& instruction, const Value& value, uint8_t width);
  void SetCount(const Instruction& instruction, const Value& value, uint8_t width);
  void RequireHighByteIsReachable(const Instruction& instruction) const;
  void FillDisplacement();
  void FillNumber();
  void FillAbsolute(size_t field, const Value& value, size_t width);
  void FillRelative(size_t field, const Value& target, Relocation::Kind kind);

  // other_encodings.cc
  bool EncodeSpecially(const Instruction& instruction);
  void EncodeThroughGot(const Instruction& instruction);
  void EncodeDisp64(const Instruction& instruction);

  void EncodeEvex(const Instruction& instruction);
  void EncodeReversed(const Instruction& instruction);
  void Call(const Instruction& instruction) {
    XbyakCallOf(instruction.action.row_id)(x86_, operands_);
  }

  std::vector<uint8_t> buffer_;
  Xbyak::CodeGenerator x86_;
  const GeneralRegisters generals_;
  std::vector<Label> labels_;
  std::vector<LabelField> label_fields_;
  std::optional<Unreachable> unreachable_;
  const Instance* instance_ = nullptr;
  Code* code_ = nullptr;
  bool has_entry_ = false;

  // Of the instruction at hand.
  const Instruction* current_ = nullptr;
  size_t start_ = 0;
  XbyakOperands operands_;
  const Value* open_memory_ = nullptr;  // These have been given placeholders.
  const Value* open_number_ = nullptr;
  uint8_t open_number_bytes_ = 0;
  bool is_target_ = false;  // That number is an address to go to.
};

}  // namespace trampc
