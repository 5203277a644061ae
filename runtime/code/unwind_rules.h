// The two kinds of unwind rule that no run of the machine can find, as DWARF instructions.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "backend_x86/unwind.h"

namespace trampc::runtime {

// For raw-call.tramp: the return address and the caller's rbx are in the call record that rbx
// points at. Of `changes`, only those of the CFA count.
std::vector<uint8_t> RulesWhileRecordHoldsCaller(std::span<const UnwindChange> changes);

// From `offset` on, moved code stands for the instruction at `original`, and has pushed so many
// bytes that this has not.
struct MovedRow {
  uint32_t offset;
  uint64_t original;
  uint8_t pushed = 0;
};

// They say that the caller is that instruction, with every register as it is. So an unwinder goes
// on by the function's own rules, and finds its handlers too.
std::vector<uint8_t> RulesOfMovedCode(std::span<const MovedRow> rows);

}  // namespace trampc::runtime
