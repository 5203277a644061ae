// What is known of pointers into the stack, before each instruction of a stub.
#pragma once

#include <bitset>
#include <map>
#include <optional>
#include <vector>

#include "compiler/audit/lift/outline.h"
#include "compiler/audit/lift/spelling.h"
#include "compiler/instantiate/bases.h"

namespace trampc::audit {

// A piece, as the rules for pointers see it.
struct Step {
  Step(const MachineCode& code, const Piece& piece, const std::optional<Spelling>& spelling);

  bool Does(isa::Operation operation) const {
    return decoded.row != nullptr && decoded.row->operation == operation;
  }
  bool pushes() const { return Does(isa::Operation::kPush) || Does(isa::Operation::kPushFlags); }
  bool pops() const { return Does(isa::Operation::kPop) || Does(isa::Operation::kPopFlags); }
  // In bytes, of a push or a pop.
  int64_t stack_width() const {
    return decoded.count > 0 && decoded.operands[0].width == 2 ? 2 : 8;
  }

  std::string bytes;
  bool is_instruction = false;
  bool is_spelled = false;  // Else the compiler sees only `bytes`,
  bool is_split = false;    // or `bytes` and then the instruction.
  isa::Decoded decoded;
  isa::Footprint footprint;
  std::optional<isa::Operand> memory;  // The one that its text shows.
};

// The compiler's own rule says how an instruction moves pointers. Beyond it, this follows pointers
// through the stack, and starts a new *part* wherever rsp moves by an unknown amount. A
// FramePoint's anchor is the step that starts its part, or kNoIndex for the entry's.
struct StackState {
  // Where the step's memory operand is, or would be if its index were 0.
  std::optional<FramePoint> PlaceOf(const Step& step) const;
  // Where the base of that operand points, if a slot can stand for it.
  std::optional<FramePoint> BaseOf(const Step& step) const;
  // What the step reads into a register, and what it stores to.
  std::optional<FramePoint> SourceOf(const Step& step) const;
  std::optional<FramePoint> TargetOf(const Step& step) const;

  StackState After(const Step& step, uint32_t index) const;
  // Keeps what `other` agrees with. Returns whether anything was lost.
  bool Meet(const StackState& other);

  Bases real = Bases::AtEntry();
  Bases told = Bases::AtEntry();  // The part of that which the compiler knows from the spec.
  std::map<std::pair<uint32_t, int64_t>, FramePoint> stored;  // Pointers in the stack.
  std::bitset<kRip> changed;  // The registers that may no longer be as at entry.
};

// Nothing for a step that no path is seen to reach.
std::vector<std::optional<StackState>> FollowStack(const MachineCode& code, const Outline& outline,
                                                   const std::vector<Step>& steps);

}  // namespace trampc::audit
