// The encodings that xbyak does not pick by itself.
#include <fmt/format.h>

#include <utility>

#include "backend_x86/pattern_maker.h"
#include "compiler/spec/suffixes.h"

namespace trampc {
namespace {

constexpr uint8_t kLongVexPrefix = 0xc4;

// The short VEX prefix has room for only one of the registers 8 to 15: the target of a load, or the
// source of a store.
bool MayBeShorterAsStore(const Instruction& instruction) {
  const Value& first = instruction.a;
  const Value& last = instruction.c.is_register() ? instruction.c : instruction.b;
  return first.is_register() && IsVector(first.reg) && NumberOf(first.reg) < 8 &&
         last.is_register() && IsVector(last.reg) && NumberOf(last.reg) >= 8 &&
         FindSuffix(instruction.action.row(), "store") != nullptr;
}

}  // namespace

// Its last field becomes the distance to a word that holds the symbol's address.
void PatternMaker::EncodeThroughGot(const Instruction& instruction) {
  const Value& target = *std::exchange(open_number_, nullptr);
  if (target.number != 0) Fail(Check::kEvaluation, "`.got` takes a symbol with nothing added");
  operands_.has_number = false;
  operands_.memory_position = operands_.count - 1;
  operands_.memory = x86_.qword[x86_.rip];
  Call(instruction);
  pattern_.Add(Pattern::Field::Kind::kGot, operands_.count - 1, x86_.getSize() - 4, 4);
}

void PatternMaker::EncodeDisp64(const Instruction& instruction) {
  const bool loads = instruction.a.is_register();
  const Value& reg = loads ? instruction.a : instruction.b;
  const Value& place = loads ? instruction.b : instruction.a;
  if (reg.reg != kRax || reg.sized_register().is_high || place.reg != kNoRegister ||
      place.index() != kNoRegister) {
    Fail(Check::kEvaluation,
         "`mov.disp64` takes al, ax, eax or rax, and an address with no register");
  }
  EmitSegment(place);
  // The prefixes are those of a move between registers, whose opcode and ModRM are then replaced.
  x86_.mov(RegisterOf(reg), RegisterOf(reg));
  x86_.setSize(x86_.getSize() - 2);
  x86_.db(0xa0 | (loads ? 0 : 2) | (reg.width == 1 ? 0 : 1));
  x86_.dq(0);
  pattern_.Add(Pattern::Field::Kind::kAbsolute, loads ? 1 : 0, x86_.getSize() - 8, 8);
}

// A register from 16 on needs EVEX, and differs from its twin below in one bit of that prefix.
void PatternMaker::EncodeEvex(const Instruction& instruction) {
  constexpr uint8_t kIsLowRegister = 0x10;
  const size_t position = operands_[0].isMEM() || operands_[0].isREG() ? 1 : 0;
  Xbyak::Reg& vector = operands_.registers[position];
  const int number = vector.getIdx();
  vector = Xbyak::Xmm(vector.getKind(), number | 16);
  const size_t prefix = x86_.getSize();
  Call(instruction);
  if (number < 16) buffer_[prefix + 1] |= kIsLowRegister;
}

// Swaps the operands, and then the opcode for its twin, which swaps them back.
void PatternMaker::EncodeReversed(const Instruction& instruction) {
  std::swap(operands_.registers[0], operands_.registers[operands_.count - 1]);
  Call(instruction);
  uint8_t& opcode = buffer_[x86_.getSize() - 2];
  if (operands_[0].isREG()) {
    opcode ^= 0x02;
  } else if (!instruction.action.is(isa::Operation::kMoveZeroing)) {
    opcode ^= opcode == 0x6f ? 0x10 : 0x01;
  } else {
    // movq loads with the prefix f3, and stores with 66. VEX and EVEX number them 2 and 1.
    opcode = 0xd6;
    uint8_t* const bytes = buffer_.data();
    bytes[0] == 0xf3 ? bytes[0] = 0x66 : bytes[bytes[0] == 0xc5 ? 1 : 2] ^= 0x03;
  }
}

// False if the plain call will do.
bool PatternMaker::EncodeSpecially(const Instruction& instruction) {
  const Form form = instruction.action.form;
  if (form == Form::kGot && open_number_ != nullptr && open_number_->symbol != 0) {
    EncodeThroughGot(instruction);
  } else if (form == Form::kEvex) {
    EncodeEvex(instruction);
  } else if (form == Form::kSignedImm32) {
    // Only a negative number gets this form.
    x86_.mov(operands_[0], ~uint64_t{kPlaceholder32});
  } else if (form == Form::kLoad || form == Form::kStore) {
    const bool is_general = operands_[0].isREG();
    if (is_general != operands_[1].isREG()) {
      Fail(Check::kEvaluation,
           fmt::format("`{}` takes two registers of one kind", MnemonicOf(instruction.action)));
    }
    // xbyak stores between general registers, and loads between the others.
    if (is_general != (form == Form::kLoad)) return false;
    EncodeReversed(instruction);
  } else if (MayBeShorterAsStore(instruction)) {
    Call(instruction);
    if (buffer_[0] != kLongVexPrefix) return true;
    x86_.setSize(0);
    EncodeReversed(instruction);
  } else {
    return false;
  }
  return true;
}

}  // namespace trampc
