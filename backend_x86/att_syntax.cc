#include "backend_x86/att_syntax.h"

#include <Zydis/Zydis.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <bit>
#include <vector>

namespace trampc {
namespace {

std::string SpellRegister(ZydisRegister reg) {
  if (ZydisRegisterGetClass(reg) == ZYDIS_REGCLASS_X87)
    return fmt::format("%st({})", int{ZydisRegisterGetId(reg)});
  return fmt::format("%{}", ZydisRegisterGetString(reg));
}

char SizeLetter(unsigned bits) { return "bwlq"[std::countr_zero(bits / 8) & 3]; }

class Speller {
 public:
  Speller(const Instruction& instruction, std::span<const uint8_t> bytes, const NamedField& named)
      : action_(instruction.action), has_label_(instruction.a.kind == Kind::kLabel), named_(named) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> all;
    ZydisDecoderDecodeFull(&decoder, bytes.data(), bytes.size(), &decoded_, all.data());
    const bool is_x87 =
        action_.is(isa::Operation::kLoadX87) || action_.is(isa::Operation::kStoreX87);
    for (const ZydisDecodedOperand& operand :
         std::span(all).first(decoded_.operand_count_visible)) {
      if (operand.encoding == ZYDIS_OPERAND_ENCODING_MASK ||
          (is_x87 && operand.visibility != ZYDIS_OPERAND_VISIBILITY_EXPLICIT))
        continue;
      operands_.push_back(operand);
    }
  }

  std::string Spell() const {
    std::vector<std::string> texts;
    for (const ZydisDecodedOperand& operand : operands_)
      texts.insert(texts.begin(), SpellOperand(operand));
    if (action_.is_branch() && operands_[0].type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
      texts[0].insert(0, 1, '*');
    return fmt::format("{}{:7} {}", Prefixes(), Mnemonic(), fmt::join(texts, ", "));
  }

 private:
  std::string Prefixes() const {
    // An assembler would shorten a jump to a label.
    if (has_label_ && decoded_.length > 2 && !action_.is(isa::Operation::kCall)) return "{disp32} ";
    if (action_.prefix == Prefix::kNone) return "";
    return action_.prefix == Prefix::kLock ? "lock " : "rep ";
  }

  std::string Mnemonic() const {
    using enum isa::Operation;
    if (action_.is(kJumpIf)) return std::string(action_.row().name());
    if (action_.is(kZeroExtend) || action_.is(kSignExtend)) {
      return fmt::format("mov{}{}{}", action_.is(kZeroExtend) ? 'z' : 's',
                         SizeLetter(operands_[1].size), SizeLetter(operands_[0].size));
    }
    if (decoded_.raw.imm[0].size == 64 || decoded_.raw.disp.size == 64) return "movabs";
    std::string name = ZydisMnemonicGetString(decoded_.mnemonic);
    if (operands_.empty() || operands_[0].type != ZYDIS_OPERAND_TYPE_MEMORY) return name;
    if (operands_[0].size == 8 * kX87Width) return name + "t";
    return NeedsSizeLetter() ? name + SizeLetter(operands_[0].size) : name;
  }

  // Of an instruction whose first operand is memory: may it have several widths that nothing shows?
  bool NeedsSizeLetter() const {
    const isa::Widths widths = action_.row().widths;
    if (widths == 0 || std::has_single_bit(widths)) return false;
    return operands_.size() == 1 || operands_[1].type != ZYDIS_OPERAND_TYPE_REGISTER ||
           ShiftsBits(action_.row_id);
  }

  std::string SpellOperand(const ZydisDecodedOperand& operand) const {
    if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER) return SpellRegister(operand.reg.value);
    if (operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
      if (operand.imm.is_relative != 0) return named_.text;
      return "$" + NameOr(decoded_.raw.imm[0].offset, operand.imm.value.s);
    }
    const auto& memory = operand.mem;
    const bool has_segment =
        memory.segment == ZYDIS_REGISTER_FS || memory.segment == ZYDIS_REGISTER_GS;
    std::string registers = memory.base != ZYDIS_REGISTER_NONE ? SpellRegister(memory.base) : "";
    if (memory.index != ZYDIS_REGISTER_NONE)
      registers += fmt::format(",{},{}", SpellRegister(memory.index), memory.scale);
    return fmt::format("{}{}{}", has_segment ? SpellRegister(memory.segment) + ":" : "",
                       NameOr(decoded_.raw.disp.offset, memory.disp.value),
                       registers.empty() ? "" : "(" + registers + ")");
  }

  std::string NameOr(uint32_t offset, int64_t number) const {
    return !named_.text.empty() && named_.offset == offset ? named_.text : SpellNumber(number);
  }

  const Action action_;
  const bool has_label_;
  const NamedField& named_;
  ZydisDecodedInstruction decoded_;
  std::vector<ZydisDecodedOperand> operands_;
};

}  // namespace

std::string SpellNumber(int64_t number) {
  return number > -4096 && number < 4096 ? fmt::to_string(number) : fmt::format("{:#x}", number);
}

std::string SpellInstruction(const Instruction& instruction, std::span<const uint8_t> bytes,
                             const NamedField& named) {
  return Speller(instruction, bytes, named).Spell();
}

}  // namespace trampc
