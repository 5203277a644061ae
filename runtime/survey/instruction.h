// One instruction, with all its operands.
#pragma once

#include <Zydis/Zydis.h>

#include <optional>
#include <span>

#include "runtime/base/address.h"

namespace trampc::runtime {

struct Instruction {
  bool Decode(uint64_t address) { return Decode({At(address), ZYDIS_MAX_INSTRUCTION_LENGTH}); }
  bool Decode(std::span<const uint8_t> bytes) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return ZYAN_SUCCESS(
        ZydisDecoderDecodeFull(&decoder, bytes.data(), bytes.size(), &info, storage));
  }
  std::span<const ZydisDecodedOperand> operands() const { return {storage, info.operand_count}; }

  // Goes by what is known to be harmless: vzeroupper and fxrstor name no register that they change.
  bool uses_vectors() const {
    switch (info.meta.isa_ext) {
      case ZYDIS_ISA_EXT_BASE:
      case ZYDIS_ISA_EXT_LONGMODE:
      case ZYDIS_ISA_EXT_BMI1:
      case ZYDIS_ISA_EXT_BMI2:
      case ZYDIS_ISA_EXT_LZCNT:
      case ZYDIS_ISA_EXT_MOVBE:
      case ZYDIS_ISA_EXT_PAUSE:
      case ZYDIS_ISA_EXT_RDTSCP: return false;
      default:
        return info.mnemonic != ZYDIS_MNEMONIC_ENDBR64 && info.mnemonic != ZYDIS_MNEMONIC_POPCNT;
    }
  }

  ZydisDecodedInstruction info;
  ZydisDecodedOperand storage[ZYDIS_MAX_OPERAND_COUNT];
};

inline ZydisRegister Whole(ZydisRegister part) {
  return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part);
}

// Of the general register that it is a part of.
inline std::optional<int> GeneralNumberOf(ZydisRegister part) {
  if (ZydisRegisterGetClass(Whole(part)) != ZYDIS_REGCLASS_GPR64) return std::nullopt;
  return ZydisRegisterGetId(Whole(part));
}

}  // namespace trampc::runtime
