// An instruction as Zydis sees it, and its operands in our terms.
#pragma once

#include <Zydis/Zydis.h>

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "compiler/isa/decode.h"

namespace trampc::isa {

class ZydisView {
 public:
  // Of the first instruction, if the bytes begin with one.
  static std::optional<ZydisView> Of(std::span<const uint8_t> bytes);

  const ZydisDecodedInstruction* operator->() const { return &instruction_; }
  bool has(ZydisInstructionAttributes any_of) const {
    return (instruction_.attributes & any_of) != 0;
  }
  std::span<const ZydisDecodedOperand> operands() const {
    return {operands_.data(), instruction_.operand_count};
  }
  // Those that an assembler writes.
  std::span<const ZydisDecodedOperand> visible_operands() const {
    return {operands_.data(), instruction_.operand_count_visible};
  }

  // None if it names a register that `Register` lacks, a vector of addresses or a far pointer.
  std::optional<Operand> Translate(const ZydisDecodedOperand& operand) const;

  // It is a jump, call or return that AMD's processors cut to 16 bits, and Intel's do not.
  bool IsWordBranch() const;
  // It is `pause` to Zydis, but `xchg r8, rax` to AMD's processors.
  bool IsExchangingPause() const {
    return instruction_.mnemonic == ZYDIS_MNEMONIC_PAUSE && has(ZYDIS_ATTRIB_HAS_REX) &&
           instruction_.raw.rex.B != 0;
  }

 private:
  std::optional<Operand> TranslateMemory(const ZydisDecodedOperand& operand) const;
  Operand TranslateNumber(const ZydisDecodedOperand& operand) const;

  ZydisDecodedInstruction instruction_;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands_;
};

// None for one that `Register` lacks, and for rip.
std::optional<Operand> TranslateRegister(ZydisRegister reg);

}  // namespace trampc::isa
