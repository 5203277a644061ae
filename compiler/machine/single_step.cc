#include "compiler/machine/single_step.h"

#include <algorithm>

#include "compiler/machine/instructions/rules.h"

namespace trampc::machine {

SingleStep::SingleStep()
    : workspace_(std::make_unique<Workspace>()), state_(std::make_unique<State>()) {}
SingleStep::~SingleStep() = default;

Sums& SingleStep::sums() { return workspace_->sums; }

State& SingleStep::Reset() {
  state_->Reset(contract_);
  state_->shape.rsp = kRspOffset;
  state_->shape.modulus = -kRspOffset;
  return *state_;
}

const State& SingleStep::Do(const isa::Row& row, std::span<const Place> operands, Faults& faults) {
  const Program program;
  const Part part;
  Annotations annotations;
  Observer observer;
  Run run{program, contract_, annotations, observer, faults, *workspace_};
  run.outcome.work = 0;
  run.path.state = std::move(state_);
  run.now = {.part = &part, .row = &row, .count = operands.size()};
  std::ranges::copy(operands, run.now.operands.begin());
  Step(run);
  workspace_->paths.Park(std::move(run.path));
  state_ = workspace_->paths.TakeFirst().state;
  return *state_;
}

std::optional<Flags> SingleStep::FlagsIf(const Flags& flags, const isa::Condition& condition,
                                         bool holds) {
  if (Decide(flags, condition) == !holds) return std::nullopt;
  State& state = Reset();
  state.flags = flags;
  Learn(state, condition, holds);
  return state.flags;
}

}  // namespace trampc::machine
