#include "backend_x86/disassemble.h"

#include <Zydis/Zydis.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

namespace trampc {
namespace {

ZydisFormatter MakeFormatter() {
  ZydisFormatter formatter;
  ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
  ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
  for (const auto padding : {ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
                             ZYDIS_FORMATTER_PROP_DISP_PADDING, ZYDIS_FORMATTER_PROP_IMM_PADDING}) {
    ZydisFormatterSetProperty(&formatter, padding, ZYDIS_PADDING_DISABLED);
  }
  return formatter;
}

bool GoesOn(const ZydisDecodedInstruction& instruction) {
  return instruction.mnemonic != ZYDIS_MNEMONIC_JMP && instruction.mnemonic != ZYDIS_MNEMONIC_UD2 &&
         instruction.meta.category != ZYDIS_CATEGORY_RET &&
         instruction.meta.category != ZYDIS_CATEGORY_SYSRET;
}

}  // namespace

Disassembled DisassembleFirst(std::span<const uint8_t> bytes, uint64_t address) {
  static const ZydisFormatter formatter = MakeFormatter();
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  ZydisDecodedInstruction instruction;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;
  std::array<char, 256> text;
  if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes.data(), bytes.size(), &instruction,
                                           operands.data())) ||
      !ZYAN_SUCCESS(ZydisFormatterFormatInstruction(&formatter, &instruction, operands.data(),
                                                    instruction.operand_count_visible, text.data(),
                                                    text.size(), address, nullptr))) {
    return {.length = 1, .text = "(bad)"};
  }
  const auto& displacement = instruction.raw.disp;
  const auto& immediate = instruction.raw.imm[0];
  const bool is_branch = immediate.is_relative != 0;
  const bool uses_rip = (instruction.attributes & ZYDIS_ATTRIB_IS_RELATIVE) != 0 && !is_branch;
  return {.length = instruction.length,
          .text = text.data(),
          .is_valid = true,
          .goes_on = GoesOn(instruction),
          .displacement = {displacement.offset, static_cast<uint8_t>(displacement.size / 8),
                           displacement.value, uses_rip},
          .immediate = {immediate.offset, static_cast<uint8_t>(immediate.size / 8),
                        immediate.value.s, is_branch}};
}

std::vector<Disassembled> Disassemble(std::span<const uint8_t> bytes, uint64_t address) {
  std::vector<Disassembled> instructions;
  for (size_t offset = 0; offset < bytes.size(); offset += instructions.back().length) {
    instructions.push_back(DisassembleFirst(bytes.subspan(offset), address + offset));
    instructions.back().offset = offset;
  }
  return instructions;
}

std::string Hex(std::span<const uint8_t> bytes, std::string_view separator) {
  return fmt::format("{:02x}", fmt::join(bytes, separator));
}

}  // namespace trampc
