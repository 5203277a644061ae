// The call of xbyak that encodes each row of the table. Private to this room.
#pragma once

#include <xbyak/xbyak.h>

#include <array>
#include <optional>

#include "compiler/spec/operand_lists.h"

namespace trampc {

// The operands of one instruction, which fit its row. A number or a label is the last.
struct XbyakOperands {
  const Xbyak::Operand& operator[](size_t i) const {
    if (i == memory_position) return address();
    return registers[i];
  }
  const Xbyak::Address& address() const { return memory; }
  Xbyak::Reg32e general(size_t i) const {
    return Xbyak::Reg32e(registers[i].getIdx(), int(registers[i].getBit()));
  }
  Xbyak::Reg32 dword(size_t i) const { return Xbyak::Reg32(registers[i].getIdx()); }
  Xbyak::Reg64 qword(size_t i) const { return Xbyak::Reg64(registers[i].getIdx()); }
  Xbyak::Xmm vector(size_t i) const { return {registers[i].getKind(), registers[i].getIdx()}; }
  Xbyak::Opmask mask(size_t i) const { return Xbyak::Opmask(registers[i].getIdx()); }

  uint8_t count = 0;
  uint8_t memory_position = kMostOperands;
  bool has_number = false;
  std::array<Xbyak::Reg, kMostOperands> registers;
  Xbyak::Address memory = Xbyak::AddressFrame(0)[Xbyak::RegExp()];
  int64_t number = 0;
  const Xbyak::Label* label = nullptr;  // Null if the target is an address, to be filled in.
  Xbyak::CodeGenerator::LabelType distance = Xbyak::CodeGenerator::T_NEAR;
};

using XbyakCall = void (*)(Xbyak::CodeGenerator& x86, const XbyakOperands& operands);
XbyakCall XbyakCallOf(isa::RowId row);

}  // namespace trampc
