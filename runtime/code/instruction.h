// One instruction of a hook.
#pragma once

#include <Zydis/Zydis.h>

#include <span>

#include "runtime/base/address.h"

namespace trampc::runtime {

struct Instruction {
  bool Decode(uint64_t address) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, At(address), ZYDIS_MAX_INSTRUCTION_LENGTH,
                                               &info, storage));
  }
  std::span<const ZydisDecodedOperand> operands() const { return {storage, info.operand_count}; }

  ZydisDecodedInstruction info;
  ZydisDecodedOperand storage[ZYDIS_MAX_OPERAND_COUNT];
};

inline ZydisRegister Whole(ZydisRegister part) {
  return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part);
}

}  // namespace trampc::runtime
