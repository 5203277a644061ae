// Chooses the register through which each instruction reaches its slot, in a frame that hangs on
// the entry rsp. Nothing here is trusted: the checker runs the bytes, and sees where they point.
#pragma once

#include <array>
#include <optional>

#include "compiler/instantiate/instance.h"

namespace trampc {

// After those with a line of their own. The first ones outlast a call.
inline constexpr std::array kBasesByRank = {kRsp, kRbp, kRbx, kR12, kR13, kR14, kR15, kRax,
                                            kRcx, kRdx, kRsi, kRdi, kR8,  kR9,  kR10, kR11};

struct FramePoint {
  uint32_t anchor = kNoIndex;  // Of its section.
  int64_t offset = 0;          // As a slot's.

  bool operator==(const FramePoint&) const = default;
};

// Where in the frame each general register is known to point, at one place in the code.
struct Bases {
  static Bases AtEntry();

  // Past one instruction or directive. A call is taken to return.
  void Step(const Spec& spec, const Instruction& instruction,
            const Convention& of_callee = DefaultConvention());
  // Keeps what `other` agrees with. Returns whether anything was lost.
  bool Meet(const Bases& other);
  // The best base for a slot of that section, or kNoRegister.
  Register Choose(const Spec& spec, const Frame& frame, uint32_t anchor) const;

  std::array<std::optional<FramePoint>, kGeneralRegisters> points;
};

// Does control never come to the next instruction?
bool EndsPath(Action action);

// Gives each slot among the operands of machine instructions its base. Throws SpecFault.
void ChooseBases(Instance& instance);

}  // namespace trampc
