// An instruction that the table lacks spoils all that Zydis says it writes, and is a bound.
#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <vector>

#include "compiler/machine/instructions/rules.h"
#include "compiler/machine/operands.h"
#include "compiler/machine/questions/questions.h"

namespace trampc::machine {
namespace {

// In one of its operands, or in a register that could carry an argument.
bool IsGivenStackAddress(const State& state, const isa::Footprint& footprint) {
  std::vector<Register> given(kArgumentRegisters.begin(), kArgumentRegisters.end());
  for (const std::vector<isa::Operand>* operands : {&footprint.reads, &footprint.writes}) {
    for (const isa::Operand& operand : *operands)
      given.insert(given.end(), {operand.reg, operand.index});
  }
  return std::ranges::any_of(given, [&](Register id) {
    return IsGeneral(id) && state.General(id).taint() == Byte(Tag::kLost);
  });
}

void SpoilPlace(Run& run, const Place& place, Byte spoiled) {
  if (place.is_memory()) return StoreBytes(run, place, std::vector(place.width, spoiled));
  if (!IsGeneral(place.reg)) return run.state().Spoil(place.reg, run.line);
  Store(run, Resized(place, place.width == 4 ? 8 : place.width), Word::Filled(spoiled));
}

}  // namespace

void DoUnknown(Run& run) {
  isa::Footprint footprint =
      isa::FootprintOf(run.program.bytes.subspan(run.now.offset, run.now.end - run.now.offset));
  const auto say = [&](std::string_view what) {
    return fmt::format("the checker has no rule for {}`{}`, {}",
                       isa::FindRow(footprint.mnemonic) != nullptr ? "this form of " : "",
                       footprint.mnemonic, what);
  };
  run.observer.NoteUnknownInstruction(footprint);
  run.Doubt([&] { return say("and took it to spoil all that it writes"); });
  if (footprint.jumps) {
    run.outcome.followed_all = false;
    if (!run.Fail(Check::kPairing, [&] { return Explanation{say("which may jump")}; }))
      return run.End();
  }
  if (footprint.has_loose_memory && IsGivenStackAddress(run.state(), footprint)) {
    run.Fail(Check::kBounds, [&] {
      return Explanation{.message = say("which may reach any part of the stack"),
                         .is_only_possible = true};
    });
  }

  CheckFlagsAreLive(run, footprint.flags.reads);
  for (const isa::Operand& operand : footprint.reads) {
    if (!operand.is_memory() && (!operand.is_register() || IsX87(operand.reg))) continue;
    std::vector<Byte> bytes(operand.width);
    LoadBytes(run, Bind(run, operand), bytes);
  }
  // Memory comes first, as a register that is written may be what points at it.
  const Byte spoiled = Byte::Spoiled(run.line);
  std::stable_partition(footprint.writes.begin(), footprint.writes.end(),
                        std::mem_fn(&isa::Operand::is_memory));
  for (const isa::Operand& operand : footprint.writes) SpoilPlace(run, Bind(run, operand), spoiled);

  State& state = run.state();
  if (footprint.mnemonic == "syscall") state.SetGeneral(kRax, Word::Filled(Byte(Tag::kForeign)));
  state.flags.Spoil(footprint.flags.writes | footprint.flags.spoils, run.line);
  if (footprint.changes_x87) std::ranges::fill(state.x87, Word::Filled(spoiled));
  if (footprint.changes_x87_control)
    std::fill_n(state.controls.begin() + State::kX87Control, 2, spoiled);
  if (footprint.changes_mxcsr) std::fill_n(state.controls.begin() + State::kMxcsr, 2, spoiled);
  if (footprint.changes_segments) std::ranges::fill(state.shares, Word::Filled(spoiled));
}

}  // namespace trampc::machine
