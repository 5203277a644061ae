#include "compiler/isa/zydis_view.h"

namespace trampc::isa {

std::optional<Operand> TranslateRegister(ZydisRegister reg) {
  const auto general = [&](uint16_t width) {
    const ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
    Operand operand = Operand::Of(GeneralRegister(ZydisRegisterGetId(whole)), width);
    operand.is_high = reg == ZYDIS_REGISTER_AH || reg == ZYDIS_REGISTER_CH ||
                      reg == ZYDIS_REGISTER_DH || reg == ZYDIS_REGISTER_BH;
    return operand;
  };
  switch (ZydisRegisterGetClass(reg)) {
    case ZYDIS_REGCLASS_GPR8: return general(1);
    case ZYDIS_REGCLASS_GPR16: return general(2);
    case ZYDIS_REGCLASS_GPR32: return general(4);
    case ZYDIS_REGCLASS_GPR64: return general(8);
    case ZYDIS_REGCLASS_XMM: return Operand::Of(VectorRegister(ZydisRegisterGetId(reg)), 16);
    case ZYDIS_REGCLASS_YMM: return Operand::Of(VectorRegister(ZydisRegisterGetId(reg)), 32);
    case ZYDIS_REGCLASS_ZMM: return Operand::Of(VectorRegister(ZydisRegisterGetId(reg)), 64);
    case ZYDIS_REGCLASS_MASK: return Operand::Of(MaskRegister(ZydisRegisterGetId(reg)));
    case ZYDIS_REGCLASS_X87: return Operand::Of(X87Register(ZydisRegisterGetId(reg)), kX87Width);
    default: return std::nullopt;
  }
}

std::optional<ZydisView> ZydisView::Of(std::span<const uint8_t> bytes) {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  ZydisView view;
  if (bytes.empty() ||
      !ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes.data(), bytes.size(), &view.instruction_,
                                           view.operands_.data()))) {
    return std::nullopt;
  }
  // Zydis also knows Knights Corner, whose encodings fault on every x86-64.
  const ZydisISAExt extension = view->meta.isa_ext;
  if (extension == ZYDIS_ISA_EXT_KNC || extension == ZYDIS_ISA_EXT_KNCE ||
      extension == ZYDIS_ISA_EXT_KNCV) {
    return std::nullopt;
  }
  return view;
}

std::optional<Operand> ZydisView::Translate(const ZydisDecodedOperand& operand) const {
  if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER) return TranslateRegister(operand.reg.value);
  if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY) return TranslateMemory(operand);
  if (operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE) return TranslateNumber(operand);
  return std::nullopt;
}

bool ZydisView::IsWordBranch() const {
  const bool is_widened = has(ZYDIS_ATTRIB_HAS_REX) && instruction_.raw.rex.W != 0;
  return instruction_.meta.branch_type != ZYDIS_BRANCH_TYPE_NONE &&
         has(ZYDIS_ATTRIB_HAS_OPERANDSIZE) && !is_widened;
}

std::optional<Operand> ZydisView::TranslateMemory(const ZydisDecodedOperand& operand) const {
  const auto& memory = operand.mem;
  const bool is_accessed = memory.type == ZYDIS_MEMOP_TYPE_MEM;
  if (!is_accessed && memory.type != ZYDIS_MEMOP_TYPE_AGEN) return std::nullopt;

  Operand result = Operand::At(kNoRegister, memory.disp.value, is_accessed ? operand.size / 8 : 0);
  if (const auto base = TranslateRegister(memory.base)) result.reg = base->reg;
  if (ZydisRegisterGetClass(memory.base) == ZYDIS_REGCLASS_IP) result.reg = kRip;
  if (const auto index = TranslateRegister(memory.index)) {
    result.index = index->reg;
    result.scale = memory.scale;
  }
  // `lea` ignores a segment.
  if (is_accessed && memory.segment == ZYDIS_REGISTER_FS) result.segment = Segment::kFs;
  if (is_accessed && memory.segment == ZYDIS_REGISTER_GS) result.segment = Segment::kGs;

  const bool is_hidden = operand.visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN;
  const bool is_stack = is_hidden && memory.segment == ZYDIS_REGISTER_SS;
  result.is_short_address = instruction_.address_width == 32 && !is_stack;
  if (!is_hidden) {
    result.field = instruction_.raw.disp.offset;
    result.field_size = instruction_.raw.disp.size / 8;
  }
  return result;
}

Operand ZydisView::TranslateNumber(const ZydisDecodedOperand& operand) const {
  return {.kind = operand.imm.is_relative ? Operand::Kind::kTarget : Operand::Kind::kNumber,
          .field = instruction_.raw.imm[0].offset,
          .field_size = static_cast<uint8_t>(instruction_.raw.imm[0].size / 8),
          .width = static_cast<uint16_t>(instruction_.operand_width / 8),
          .number = operand.imm.value.s};
}

}  // namespace trampc::isa
