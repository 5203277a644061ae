// One instruction of a program, as far as it bears on where control goes. It is quick to decode.
#pragma once

#include <Zydis/Zydis.h>

#include <cstdint>
#include <optional>
#include <span>

namespace trampc::runtime {

struct Step {
  enum class Flow : uint8_t {
    kOn,
    kPadding,  // A nop or an int3.
    kCall,
    kJump,
    kBranch,  // On a condition.
    kEnd,     // A return, or an instruction that always faults.
  };

  // `bytes` begin at `address`. Nothing if they are no instruction.
  static std::optional<Step> Decode(std::span<const uint8_t> bytes, uint64_t address);

  uint64_t end() const { return address + info.length; }
  bool goes_on() const { return flow != Flow::kJump && flow != Flow::kEnd; }
  bool is(ZydisMnemonic mnemonic) const { return info.mnemonic == mnemonic; }
  bool pushes_register() const { return is(ZYDIS_MNEMONIC_PUSH) && info.opcode >> 3 == 0x50 >> 3; }
  bool reads_flags() const;
  bool has_memory_operand() const;
  bool has_index() const;
  // The number of the register that its memory operand begins with, if there is one.
  std::optional<uint8_t> MemoryBase() const;

  uint64_t address = 0;
  Flow flow = Flow::kOn;
  std::optional<uint64_t> target;   // Of a direct call, jump or branch.
  std::optional<uint64_t> operand;  // The address that it names by its distance from rip.
  ZydisDecodedInstruction info;     // With only the fields of Zydis's minimal mode.
};

// Calls `visit(step)` on each instruction of `bytes`, and passes over a byte that begins none.
void ForEachStep(std::span<const uint8_t> bytes, uint64_t address, const auto& visit) {
  for (size_t offset = 0; offset < bytes.size();) {
    const std::optional<Step> step = Step::Decode(bytes.subspan(offset), address + offset);
    if (step) visit(*step);
    offset += step ? step->info.length : 1;
  }
}

}  // namespace trampc::runtime
