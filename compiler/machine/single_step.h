// The machine's rule for one instruction, on a state that the caller sets up.
#pragma once

#include <memory>
#include <optional>
#include <span>

#include "compiler/machine/machine.h"

namespace trampc::machine {

class SingleStep {
 public:
  // Where rsp is: aligned for any operand, and with room for one above it.
  static constexpr int64_t kRspOffset = -256;

  SingleStep();
  ~SingleStep();

  // As at entry, but for rsp.
  State& Reset();
  // Runs an instruction that does not jump, call or return. Every fault is taken to be waived.
  // Where the instruction may go two ways, the state that it returns covers both.
  const State& Do(const isa::Row& row, std::span<const Place> operands, Faults& faults);

  // The flags on the way of a jump where `condition` is as `holds` says; nothing if it cannot be.
  std::optional<Flags> FlagsIf(const Flags& flags, const isa::Condition& condition, bool holds);

  // It names sums alike in every step.
  Sums& sums();

 private:
  std::unique_ptr<Workspace> workspace_;
  std::unique_ptr<State> state_;
  Contract contract_;
};

}  // namespace trampc::machine
