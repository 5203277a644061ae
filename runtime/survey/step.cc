#include "runtime/survey/step.h"

namespace trampc::runtime {
namespace {

constexpr uint8_t kRegisterMode = 3;
constexpr uint8_t kSibFollows = 4;
constexpr uint8_t kNoBase = 5;

ZydisDecoder MakeQuickDecoder() {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
  return decoder;
}

Step::Flow FlowOf(const ZydisDecodedInstruction& info) {
  switch (info.mnemonic) {
    case ZYDIS_MNEMONIC_NOP:
    case ZYDIS_MNEMONIC_INT3: return Step::Flow::kPadding;
    case ZYDIS_MNEMONIC_CALL: return Step::Flow::kCall;
    case ZYDIS_MNEMONIC_JMP: return Step::Flow::kJump;
    case ZYDIS_MNEMONIC_RET:
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_HLT: return Step::Flow::kEnd;
    default: return info.raw.imm[0].is_relative != 0 ? Step::Flow::kBranch : Step::Flow::kOn;
  }
}

}  // namespace

std::optional<Step> Step::Decode(std::span<const uint8_t> bytes, uint64_t address) {
  static const ZydisDecoder decoder = MakeQuickDecoder();
  std::optional<Step> step(std::in_place);
  const ZydisDecodedInstruction& info = step->info;
  if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, nullptr, bytes.data(), bytes.size(),
                                                  &step->info)))
    step.reset();
  if (!step) return step;
  step->address = address;
  step->flow = FlowOf(info);
  if (info.raw.imm[0].is_relative != 0) step->target = step->end() + info.raw.imm[0].value.s;
  if (step->has_memory_operand() && info.raw.modrm.mod == 0 && info.raw.modrm.rm == kNoBase)
    step->operand = step->end() + info.raw.disp.value;
  return step;
}

bool Step::reads_flags() const {
  constexpr uint8_t kConditionalMoves = 4, kConditionalSets = 9;
  const bool is_conditional =
      info.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY &&
      info.opcode_map == ZYDIS_OPCODE_MAP_0F &&
      (info.opcode >> 4 == kConditionalMoves || info.opcode >> 4 == kConditionalSets);
  return is_conditional || flow == Flow::kBranch || is(ZYDIS_MNEMONIC_ADC) ||
         is(ZYDIS_MNEMONIC_SBB) || is(ZYDIS_MNEMONIC_ADCX) || is(ZYDIS_MNEMONIC_ADOX);
}

bool Step::has_memory_operand() const {
  return (info.attributes & ZYDIS_ATTRIB_HAS_MODRM) != 0 && info.raw.modrm.mod != kRegisterMode;
}

bool Step::has_index() const {
  constexpr uint8_t kNoIndex = 4;
  return has_memory_operand() && info.raw.modrm.rm == kSibFollows &&
         (info.raw.sib.index != kNoIndex || info.raw.rex.X != 0);
}

std::optional<uint8_t> Step::MemoryBase() const {
  const uint8_t low = info.raw.modrm.rm == kSibFollows ? info.raw.sib.base : info.raw.modrm.rm;
  if (!has_memory_operand() || (info.raw.modrm.mod == 0 && low == kNoBase)) return std::nullopt;
  const bool is_high = info.encoding == ZYDIS_INSTRUCTION_ENCODING_VEX    ? info.raw.vex.B == 0
                       : info.encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX ? info.raw.evex.B == 0
                                                                          : info.raw.rex.B != 0;
  return low | is_high << 3;
}

}  // namespace trampc::runtime
