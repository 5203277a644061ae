// How to find the caller at each instruction, worked out by running the bytes on the machine.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "backend_x86/code.h"
#include "compiler/instantiate/instance.h"

namespace trampc {

// From `offset` on, one rule differs. The CFA is the value that rsp had before the call.
struct UnwindChange {
  enum class Rule : uint8_t {
    kCfa,           // The CFA is `reg` + `distance`.
    kCfaInMemory,   // The CFA is `distance` more than the word at rsp + `from_rsp`.
    kSaved,         // The caller's `reg` is at CFA - `distance`.
    kSavedNearRsp,  // The caller's `reg` is at rsp + `from_rsp`.
    kInPlace,       // The caller's `reg` is in that register; for rip, at CFA - 8.
    kLost,
  };
  uint32_t offset = 0;
  Rule rule = Rule::kCfa;
  Register reg = kNoRegister;
  int64_t distance = 0;
  int64_t from_rsp = 0;

  bool operator==(const UnwindChange&) const = default;
};

struct Unwind {
  std::vector<UnwindChange> changes;
  bool keeps_return_address = true;  // Every way out leaves rsp as it was found.
};

// Before the first change, the CFA is rsp + 8 and every register is in place. Where nothing leads
// to the CFA, the return address is lost. Throws InputError past a limit of the machine.
Unwind DeriveUnwind(const Instance& instance, const Code& code);

// The body of a DWARF FDE, for a CIE with code alignment 1, data alignment -8 and rip at CFA - 8.
std::vector<uint8_t> CallFrameInstructions(std::span<const UnwindChange> changes);

}  // namespace trampc
