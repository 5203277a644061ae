// The flags: how they are written, saved and restored, and what a jump on them teaches.
#include <algorithm>
#include <bit>
#include <utility>

#include "compiler/machine/instructions/rules.h"
#include "compiler/machine/operands.h"

namespace trampc::machine {
namespace {

using isa::FlagSet;

constexpr Place kAh = {
    {.kind = isa::Operand::Kind::kRegister, .reg = kRax, .is_high = true, .width = 1}};

// Calls `visit` with each way in which the flags that the condition reads may be set.
void ForEachSetting(const Flags& flags, const isa::Condition& condition, const auto& visit) {
  const FlagSet open = condition.reads() & ~flags.known;
  for (FlagSet chosen = open;; chosen = (chosen - 1) & open) {
    visit(static_cast<FlagSet>(flags.set | chosen));
    if (chosen == 0) return;
  }
}

// Byte 0 of rflags. If the zero flag speaks of a verdict or of a gate, it does so again once
// restored.
Byte SaveStatus(State& state) {
  const bool matters = state.tested.is(Tag::kVerdict) || state.tested.is(Tag::kToken);
  if (!matters || state.tests_saved == Flags::kMostStamps) return state.flags.Save(0);
  if (std::exchange(state.saved_test, state.tested) != state.tested) ++state.tests_saved;
  return state.flags.Save(0, state.tests_saved);
}

void RestoreStatus(Run& run, Byte saved) {
  State& state = run.state();
  state.ForgetTest();
  state.flags.Restore(0, saved, run.line);
  if (state.tests_saved != 0 && Flags::StampOf(saved) == state.tests_saved)
    state.tested = state.saved_test;
}

void LearnOfTested(State& state, bool is_zero) {
  const Word tested = state.tested;
  Duties& duties = state.duties;
  // A name is worth more than a value: it outlasts the join with the other path.
  const auto has_name = [](Byte byte) { return byte.has_identity() && byte.tag() != Tag::kNumber; };
  if (is_zero && state.tested_register != kNoRegister && std::ranges::none_of(tested, has_name))
    state.SetGeneral(state.tested_register, Word::Constant(0));
  if (tested.is(Tag::kToken) && tested.front() == duties.gate)
    (is_zero ? duties.owed : duties.forbidden) &= ~std::exchange(duties.gated, 0);
  if (!tested.is(Tag::kVerdict)) return;
  state.Replace(tested, is_zero ? Word::Constant(0) : Word::Named(Tag::kOverride));
  duties.has_untested_verdict = false;
  if (!is_zero && duties.progress == Duties::kBeforeBody) duties.progress = Duties::kOverridden;
}

}  // namespace

void WriteFlags(Run& run, FlagSet known, FlagSet set) {
  const isa::FlagEffect& effect = run.row().flags;
  State& state = run.state();
  state.flags.Write(effect.writes, known, set);
  state.flags.Spoil(effect.spoils, run.line);
  if (((effect.writes | effect.spoils) & isa::kZero) != 0) state.ForgetTest();
}

void WriteFlagsOf(Run& run, const Word& result, int width, FlagSet known, FlagSet set) {
  const auto decide = [&](FlagSet flag, bool is_known, bool is_set) {
    known |= is_known ? flag : 0;
    set |= is_set ? flag : 0;
  };
  if (result.is(Tag::kStack) || result.is(Tag::kOverride)) {
    decide(isa::kZero, true, false);
  } else {
    const Bits bits = result.bits();
    const uint64_t sign = uint64_t{1} << (8 * width - 1);
    decide(isa::kZero, bits.is_known() || bits.value != 0, bits.value == 0);
    decide(isa::kSign, (bits.unknown & sign) == 0, (bits.value & sign) != 0);
    decide(isa::kParity, (bits.unknown & 0xff) == 0, std::popcount(bits.value & 0xff) % 2 == 0);
  }
  WriteFlags(run, known, set);
  run.state().tested = result;
}

std::optional<bool> Decide(const Flags& flags, const isa::Condition& condition) {
  std::array<bool, 2> can_be = {};
  ForEachSetting(flags, condition, [&](FlagSet set) { can_be[condition.HoldsFor(set)] = true; });
  return can_be[false] && can_be[true] ? std::nullopt : std::optional(can_be[true]);
}

void Learn(State& state, const isa::Condition& condition, bool holds) {
  FlagSet ever_set = 0;
  FlagSet ever_clear = 0;
  ForEachSetting(state.flags, condition, [&](FlagSet set) {
    if (condition.HoldsFor(set) != holds) return;
    ever_set |= set;
    ever_clear |= ~set;
  });
  // To know that a flag is still the caller's is worth more than to know its value on one path.
  const FlagSet learnt = condition.reads() & (ever_set ^ ever_clear) & ~state.flags.as_at_entry;
  state.flags.Write(learnt, learnt, ever_set);
  if ((learnt & isa::kZero) != 0) LearnOfTested(state, (ever_set & isa::kZero) != 0);
}

void DoPushFlags(Run& run) {
  Word saved = Word::Constant(0);
  saved[0] = SaveStatus(run.state());
  for (const uint32_t part : {1, 2}) saved[part] = run.state().flags.Save(part);
  Push(run, saved);
}

void DoPopFlags(Run& run) {
  const Word saved = Pop(run);
  Flags& flags = run.state().flags;
  RestoreStatus(run, saved[0]);
  if (saved.has(Tag::kReported)) {
    flags = {};
    return;
  }
  flags.Restore(1, saved[1], run.line);
  if (saved[2] != Flags().Save(2)) flags.Write(isa::kSystem);
  if ((flags.as_at_entry & isa::kSystem) != 0) return;
  constexpr uint64_t kTrapAndAlignmentCheck = 1 << 8 | 1 << 18;
  const Bits bits = saved.bits();
  if (((bits.value | bits.unknown) & kTrapAndAlignmentCheck) != 0)
    run.Fail(Check::kTrap, "this loads flags that pushf did not save, and may set the trap flag");
}

void DoWriteFlag(Run& run, bool is_set) {
  WriteFlags(run, isa::kAllFlags, is_set ? isa::kAllFlags : 0);
}

void DoFlipFlag(Run& run) {
  const Flags& flags = run.state().flags;
  WriteFlags(run, flags.known, ~flags.set);
}

void DoFlagsToAh(Run& run) { Store(run, kAh, Word::Filled(SaveStatus(run.state()))); }

void DoAhToFlags(Run& run) { RestoreStatus(run, Load(run, kAh).front()); }

}  // namespace trampc::machine
