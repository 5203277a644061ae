#include "runtime/code/copied_hook.h"

#include <algorithm>
#include <cstring>
#include <map>

#include "runtime/survey/instruction.h"

namespace trampc::runtime {
namespace {

constexpr uint64_t kLongestHook = 96;
constexpr uint8_t kShortJumpOpcode = 0xeb;
constexpr uint8_t kOneByteNop = 0x90;

bool IsPadding(const Instruction& instruction) {
  return instruction.info.mnemonic == ZYDIS_MNEMONIC_NOP ||
         instruction.info.mnemonic == ZYDIS_MNEMONIC_ENDBR64;
}

bool TouchesFrame(const ZydisDecodedOperand& operand) {
  const auto is_kept = [](ZydisRegister part) {
    const ZydisRegister name = Whole(part);
    return name == ZYDIS_REGISTER_RSP || name == ZYDIS_REGISTER_RBP || name == ZYDIS_REGISTER_RBX ||
           (name >= ZYDIS_REGISTER_R12 && name <= ZYDIS_REGISTER_R15);
  };
  if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER) return is_kept(operand.reg.value);
  return operand.type == ZYDIS_OPERAND_TYPE_MEMORY &&
         (is_kept(operand.mem.base) || is_kept(operand.mem.index) ||
          operand.mem.base == ZYDIS_REGISTER_EIP);
}

class Copier {
 public:
  explicit Copier(uint64_t hook) : hook_(hook), furthest_target_(hook) {}

  std::optional<CopiedHook> Run() {
    bool has_ended = false;
    for (uint64_t address = hook_; !has_ended || address <= furthest_target_;) {
      Instruction instruction;
      if (address - hook_ >= kLongestHook || !instruction.Decode(address)) return std::nullopt;
      offsets_[address] = copy_.code.size();
      const ZydisInstructionCategory category = instruction.info.meta.category;
      has_ended = category == ZYDIS_CATEGORY_RET || category == ZYDIS_CATEGORY_UNCOND_BR;
      if (!IsPadding(instruction) && !Add(instruction, address)) return std::nullopt;
      address += instruction.info.length;
    }
    // Every branch must be able to stay as short as it is.
    if (copy_.code.size() > INT8_MAX) return std::nullopt;
    offsets_[kEnd] = copy_.code.size();
    for (const Branch& branch : branches_) {
      if (!offsets_.contains(branch.target)) return std::nullopt;
      const auto distance = static_cast<int32_t>(offsets_[branch.target] - branch.end);
      std::memcpy(&copy_.code[branch.end - branch.width], &distance, branch.width);
    }
    if (copy_.code.empty()) copy_.code.push_back(kOneByteNop);
    return copy_;
  }

 private:
  static constexpr uint64_t kEnd = 0;

  struct Branch {
    size_t end;    // In the copy.
    size_t width;  // Of its distance, which comes last.
    uint64_t target;
  };

  bool Add(const Instruction& instruction, uint64_t address) {
    const ZydisDecodedInstruction& info = instruction.info;
    const ZydisInstructionCategory category = info.meta.category;
    const uint64_t next = address + info.length;
    std::vector<uint8_t>& code = copy_.code;
    if (category == ZYDIS_CATEGORY_RET) {
      if (next <= furthest_target_) {
        code.insert(code.end(), {kShortJumpOpcode, 0});
        branches_.push_back({code.size(), 1, kEnd});
      }
      return info.opcode == 0xc3;
    }
    if (category == ZYDIS_CATEGORY_CALL || category == ZYDIS_CATEGORY_INTERRUPT ||
        category == ZYDIS_CATEGORY_SYSCALL || info.mnemonic == ZYDIS_MNEMONIC_UD2 ||
        std::ranges::any_of(instruction.operands(), TouchesFrame))
      return false;

    const size_t start = code.size();
    code.insert(code.end(), At(address), At(next));
    if (info.raw.imm[0].is_relative != 0) {
      branches_.push_back(
          {code.size(), info.raw.imm[0].size / size_t{8}, next + info.raw.imm[0].value.s});
      furthest_target_ = std::max(furthest_target_, branches_.back().target);
      return branches_.back().target >= hook_ && furthest_target_ - hook_ < kLongestHook;
    }
    if ((info.attributes & ZYDIS_ATTRIB_IS_RELATIVE) != 0) {
      // The processor counts from the instruction's end, and a hole from itself.
      const uint8_t field = info.raw.disp.offset;
      copy_.holes.push_back(
          {static_cast<uint32_t>(start + field), address + field + info.raw.disp.value});
    }
    return category != ZYDIS_CATEGORY_UNCOND_BR;
  }

  uint64_t hook_;
  uint64_t furthest_target_;
  CopiedHook copy_;
  std::map<uint64_t, size_t> offsets_;  // In the copy, by address in the hook.
  std::vector<Branch> branches_;
};

}  // namespace

void CopiedHook::Stamp(uint64_t address, uint8_t* out) const {
  std::ranges::copy(code, out);
  for (const Hole& hole : holes) {
    const auto distance = static_cast<int32_t>(hole.target - (address + hole.offset));
    std::memcpy(out + hole.offset, &distance, sizeof distance);
  }
}

std::optional<CopiedHook> CopyHook(uint64_t hook) { return Copier(hook).Run(); }

}  // namespace trampc::runtime
