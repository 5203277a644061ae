#include "runtime/code/spoiled_registers.h"

#include <algorithm>
#include <vector>

#include "runtime/survey/instruction.h"
#include "runtime/survey/step.h"

namespace trampc::runtime {
namespace {

constexpr size_t kMostInstructions = 4000;

// Whether its operands name each vector register that it changes. vzeroupper's and fxrstor's do
// not.
bool NamesItsVectors(const Instruction& instruction) {
  return std::ranges::any_of(instruction.operands(), [](const ZydisDecodedOperand& it) {
    const ZydisRegisterClass kind = ZydisRegisterGetClass(it.reg.value);
    return it.type == ZYDIS_OPERAND_TYPE_REGISTER &&
           it.visibility == ZYDIS_OPERAND_VISIBILITY_EXPLICIT && kind >= ZYDIS_REGCLASS_XMM &&
           kind <= ZYDIS_REGCLASS_ZMM;
  });
}

RegisterSet SpoiledBy(const Instruction& instruction) {
  RegisterSet spoiled = RegisterSet::None();
  if (instruction.uses_vectors() && !NamesItsVectors(instruction)) spoiled = {.generals = 0};
  spoiled.wide_lanes |=
      instruction.uses_vectors() && instruction.info.encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY;
  for (const ZydisDecodedOperand& operand : instruction.operands()) {
    if (operand.type != ZYDIS_OPERAND_TYPE_REGISTER) continue;
    const ZydisRegister name = operand.reg.value;
    const ZydisRegisterClass kind = ZydisRegisterGetClass(name);
    spoiled.x87 |= kind == ZYDIS_REGCLASS_MMX;
    if ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) == 0) continue;
    spoiled.masks |= kind == ZYDIS_REGCLASS_MASK;
    if (kind >= ZYDIS_REGCLASS_XMM && kind <= ZYDIS_REGCLASS_ZMM)
      spoiled.vectors |= uint32_t{1} << ZydisRegisterGetId(name);
    if (const std::optional<int> number = GeneralNumberOf(name)) spoiled.generals |= 1 << *number;
  }
  return spoiled;
}

}  // namespace

std::optional<std::set<uint64_t>> CodeReachedFrom(uint64_t routine) {
  std::set<uint64_t> reached;
  std::vector<uint64_t> pending = {routine};
  while (!pending.empty()) {
    const uint64_t address = pending.back();
    pending.pop_back();
    if (!reached.insert(address).second) continue;
    const std::optional<Step> step =
        Step::Decode({At(address), ZYDIS_MAX_INSTRUCTION_LENGTH}, address);
    if (!step || reached.size() > kMostInstructions || step->is(ZYDIS_MNEMONIC_INT) ||
        step->is(ZYDIS_MNEMONIC_INT3) ||
        (!step->target && (step->flow == Step::Flow::kCall || step->flow == Step::Flow::kJump)))
      return std::nullopt;
    if (step->goes_on()) pending.push_back(step->end());
    if (step->target) pending.push_back(*step->target);
  }
  return reached;
}

RegisterSet RegistersSpoiledBy(uint64_t routine) {
  const std::optional<std::set<uint64_t>> code = CodeReachedFrom(routine);
  if (!code) return {};
  RegisterSet spoiled = RegisterSet::None();
  for (const uint64_t address : *code) {
    Instruction instruction;
    if (!instruction.Decode(address)) return {};
    // A retpoline calls, and then returns to where a register points.
    const ZydisDecodedOperand& first = instruction.storage[0];
    if (instruction.info.mnemonic == ZYDIS_MNEMONIC_MOV &&
        first.type == ZYDIS_OPERAND_TYPE_MEMORY && first.mem.base == ZYDIS_REGISTER_RSP &&
        first.mem.disp.value == 0 && *At(address + instruction.info.length) == 0xc3)
      return {};
    spoiled = spoiled | SpoiledBy(instruction);
  }
  return spoiled;
}

}  // namespace trampc::runtime
