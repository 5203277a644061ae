#include "compiler/check/widening.h"

#include <bit>

#include "backend_x86/program.h"

namespace trampc {
namespace {

bool AbsorbInto(std::optional<machine::State>& joined, const machine::State& state) {
  if (joined) return joined->Absorb(state);
  joined = state;
  return true;
}

}  // namespace

void Widener::JoinTurns(uint32_t id, machine::State& state) {
  const Instruction& mark = instance_.code[id];
  if (mark.action.is(MarkKind::kBegin)) {
    entered_.emplace(mark.statement, state.shape.rsp);
    return;
  }
  if (!entered_.contains({mark.statement, state.shape.rsp})) {
    faults_.AddBound(instance_.SourceOf(mark).span, [] {
      return "the turns of this loop move rsp, so only some lists were tried";
    });
  }
  const Instruction& before = instance_.code[id - 1];
  const bool is_end = mark.action.is(MarkKind::kEnd);
  const bool follows_a_turn =
      !before.action.is(MarkKind::kBegin) || before.statement != mark.statement;
  if (is_end && !follows_a_turn) return;
  LoopStates::Ends& ends = loops_.by_loop[{mark.statement, state.shape, state.shares.size()}];
  loops_.changed |= AbsorbInto(ends.top, state);
  if (follows_a_turn) loops_.changed |= AbsorbInto(ends.end, state);
  const std::optional<machine::State>& widest = is_end ? ends.end : ends.top;
  if (!widest) return;
  // Whether an owner has run is a fact of this list, and not of the others that were joined.
  std::vector<machine::Byte> owners_seen = std::move(state.duties.owners_seen);
  state = *widest;
  state.duties.owners_seen = std::move(owners_seen);
}

void Widener::Pause(uint32_t id, machine::State& state) {
  const Instruction& pause = instance_.code[id];
  const machine::LineId line = LineOf(pause.statement);
  if (pause.action.is(ClaimKind::kSpoils)) return state.Spoil(pause.a.reg, line);
  if (widenings_.empty()) return;
  const Widening& widening = widenings_[pause.statement.index];
  const uint32_t registers = pause.action.is(MarkKind::kBegin) ? widening.spoil_at_begin
                             : pause.action.is(MarkKind::kEnd) ? widening.spoil_at_end
                                                               : widening.spoil_between;
  for (uint16_t generals = registers; generals != 0; generals &= generals - 1)
    state.Spoil(GeneralRegister(std::countr_zero(generals)), line);
  state.vectors.Spoil(registers >> kGeneralRegisters, machine::Byte::Spoiled(line));
  if (widening.joins_turns) JoinTurns(id, state);
}

}  // namespace trampc
