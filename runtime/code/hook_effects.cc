#include "runtime/code/hook_effects.h"

#include <unordered_map>
#include <vector>

#include "runtime/code/context_use.h"
#include "runtime/code/spoiled_registers.h"
#include "runtime/survey/instruction.h"

namespace trampc::runtime {
namespace {

constexpr size_t kMaxSteps = 4000;

// What holds on every path to an instruction. Bit N: general register N points into the stack, the
// context or static data, none of which is errno.
using Facts = uint32_t;
constexpr Facts kRdiIsNotCtx = 1 << 16;

Facts BitOf(ZydisRegister name) {
  return ZydisRegisterGetClass(name) == ZYDIS_REGCLASS_GPR64 ? 1 << ZydisRegisterGetId(name) : 0;
}

bool IsTame(const ZydisDecodedOperand& operand, Facts facts) {
  if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER) return (facts & BitOf(operand.reg.value)) != 0;
  if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY) return false;
  const auto& memory = operand.mem;
  if (memory.segment == ZYDIS_REGISTER_FS || memory.segment == ZYDIS_REGISTER_GS) return false;
  // A program that is not position-independent names its static data by a displacement alone.
  constexpr int64_t kLowestStaticData = 0x10000;
  if (memory.base == ZYDIS_REGISTER_NONE) return memory.disp.value >= kLowestStaticData;
  return memory.base == ZYDIS_REGISTER_RIP || (facts & BitOf(memory.base)) != 0;
}

bool GivesTamePointer(const Instruction& instruction, Facts facts) {
  const ZydisDecodedOperand& source = instruction.storage[1];
  const auto source_is_tame = [&] {
    return source.type == ZYDIS_OPERAND_TYPE_REGISTER && IsTame(source, facts);
  };
  switch (instruction.info.mnemonic) {
    case ZYDIS_MNEMONIC_LEA: return source.mem.base != ZYDIS_REGISTER_NONE && IsTame(source, facts);
    case ZYDIS_MNEMONIC_MOV: return source_is_tame();
    case ZYDIS_MNEMONIC_ADD: return IsTame(instruction.storage[0], facts) != source_is_tame();
    case ZYDIS_MNEMONIC_SUB: return IsTame(instruction.storage[0], facts) && !source_is_tame();
    default: return false;
  }
}

Facts After(const Instruction& instruction, Facts before) {
  Facts after = before;
  for (const ZydisDecodedOperand& operand : instruction.operands()) {
    if (operand.type != ZYDIS_OPERAND_TYPE_REGISTER ||
        (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) == 0) {
      continue;
    }
    after &= ~BitOf(Whole(operand.reg.value));
    if (GivesTamePointer(instruction, before)) after |= BitOf(operand.reg.value);
    if (Whole(operand.reg.value) == ZYDIS_REGISTER_RDI && operand.size >= 32 &&
        operand.actions == ZYDIS_OPERAND_ACTION_WRITE) {
      after |= kRdiIsNotCtx;
    }
  }
  return after | BitOf(ZYDIS_REGISTER_RSP);
}

// Any use of `ctx` but an access at a fixed, non-negative offset.
bool MayReachBelowCtx(const ZydisDecodedOperand& operand) {
  if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER) {
    return Whole(operand.reg.value) == ZYDIS_REGISTER_RDI &&
           (operand.actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0;
  }
  if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY) return false;
  const auto& memory = operand.mem;
  return Whole(memory.index) == ZYDIS_REGISTER_RDI ||
         (Whole(memory.base) == ZYDIS_REGISTER_RDI &&
          (memory.type != ZYDIS_MEMOP_TYPE_MEM || memory.index != ZYDIS_REGISTER_NONE ||
           memory.disp.value < 0));
}

void AddEffects(const Instruction& instruction, Facts facts, HookEffects& effects) {
  effects.uses_vectors |= instruction.uses_vectors();
  for (const ZydisDecodedOperand& operand : instruction.operands()) {
    effects.reads_below_ctx |= (facts & kRdiIsNotCtx) == 0 && MayReachBelowCtx(operand);
    if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY &&
        (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0)
      effects.writes_errno |= !IsTame(operand, facts);
  }
}

// Returns false if a path may leave the visible code.
bool FollowPaths(uint64_t hook, HookEffects& effects) {
  std::unordered_map<uint64_t, Facts> known;
  std::vector<uint64_t> pending;
  const auto reach = [&](uint64_t address, Facts facts) {
    const auto [entry, is_new] = known.try_emplace(address, facts);
    if (is_new || (entry->second & ~facts) != 0) pending.push_back(address);
    entry->second &= facts;
  };
  reach(hook, BitOf(ZYDIS_REGISTER_RSP) | BitOf(ZYDIS_REGISTER_RDI));

  for (size_t steps = 0; !pending.empty(); ++steps) {
    const uint64_t address = pending.back();
    pending.pop_back();
    Instruction instruction;
    if (steps == kMaxSteps || !instruction.Decode(address)) return false;
    const Facts before = known[address];
    AddEffects(instruction, before, effects);
    const Facts after = After(instruction, before);
    const uint64_t next = address + instruction.info.length;
    const ZydisDecodedOperand& target = instruction.storage[0];

    switch (instruction.info.meta.category) {
      case ZYDIS_CATEGORY_CALL:
      case ZYDIS_CATEGORY_INTERRUPT:
      case ZYDIS_CATEGORY_SYSCALL: return false;
      case ZYDIS_CATEGORY_RET: break;
      case ZYDIS_CATEGORY_COND_BR: reach(next, after); [[fallthrough]];
      case ZYDIS_CATEGORY_UNCOND_BR:
        if (instruction.operands().empty() || target.type != ZYDIS_OPERAND_TYPE_IMMEDIATE ||
            !target.imm.is_relative) {
          return false;
        }
        reach(next + target.imm.value.s, after);
        break;
      default:
        if (instruction.info.mnemonic != ZYDIS_MNEMONIC_UD2) reach(next, after);
    }
  }
  return true;
}

}  // namespace

HookEffects AnalyzeHook(uint64_t hook, const Module* home) {
  HookEffects effects{.writes_errno = false, .uses_vectors = false, .reads_below_ctx = false};
  if (!FollowPaths(hook, effects)) effects = {};
  const ContextUse use = FindContextUse(hook, home);
  effects.writes_ctx = use.may_write;
  effects.is_seen_to_write_ctx = use.is_seen_to_write;
  effects.used_words = use.words;
  effects.spoiled = RegistersSpoiledBy(hook);
  if (home != nullptr && home->file != nullptr)
    effects.names_replace = home->file->HasSection(".tramp_replace");
  return effects;
}

}  // namespace trampc::runtime
