// Instructions that copy bytes, which keep their names on the way.
#include <algorithm>

#include "compiler/machine/instructions/rules.h"
#include "compiler/machine/memory.h"
#include "compiler/machine/operands.h"

namespace trampc::machine {
namespace {

Word SignExtended(Sums& sums, Word word, int width) {
  std::fill(word.begin() + width, word.end(), sums.SignOf(word[width - 1]));
  return word;
}

// The registers of a string instruction whose reach is not known.
void LoseStringRegisters(Run& run, bool copies) {
  const Word target = Load(run, RegisterPlace(kRdi));
  if (target.taint() == Byte(Tag::kLost)) {
    run.Fail(Check::kBounds, [] {
      return Explanation{.message = "it is not known how much of the stack this overwrites",
                         .is_only_possible = true};
    });
  } else {
    run.Doubt("it is not known how much memory this overwrites");
  }
  for (const Register id : {kRdi, kRsi}) {
    if (id == kRdi || copies)
      run.state().SetGeneral(id, Word::Computed(Bits::Unknown(), run.state().General(id)));
  }
}

}  // namespace

void DoMove(Run& run) { Store(run, run.first(), Load(run, run.second())); }

void DoSignExtend(Run& run) {
  Store(run, run.first(), SignExtended(run.sums, Load(run, run.second()), run.second().width));
}

void DoWidenAccumulator(Run& run) {
  const int half = run.row().widths / 2;
  Store(run, RegisterPlace(kRax, 2 * half),
        SignExtended(run.sums, Load(run, RegisterPlace(kRax, half)), half));
}

void DoSpreadSign(Run& run) {
  const int width = run.row().widths;
  const Word accumulator = Load(run, RegisterPlace(kRax, width));
  Store(run, RegisterPlace(kRdx, width), Word::Filled(run.sums.SignOf(accumulator[width - 1])));
}

void DoAddress(Run& run) { Store(run, run.first(), AddressOf(run, run.second())); }

void DoMoveIf(Run& run) {
  const Word source = Load(run, run.second());
  // Even when nothing is moved, 4 bytes clear the rest of the register.
  Choose(
      run, run.row().condition, [&] { Store(run, run.first(), source); },
      [&] { Store(run, run.first(), Peek(run, run.first())); });
}

void DoSetIf(Run& run) {
  const std::optional<bool> holds = Decide(run.state().flags, run.row().condition);
  Store(run, run.first(), Word::Filled(holds ? Byte::Number(*holds) : Byte::Number(0, 1)));
}

void DoExchange(Run& run) {
  // Memory is written first, as the register may be what points at it.
  const Place& memory = run.second().is_memory() ? run.second() : run.first();
  const Place& reg = run.second().is_memory() ? run.first() : run.second();
  const Word from_memory = Load(run, memory);
  Store(run, memory, Load(run, reg));
  Store(run, reg, from_memory);
}

void DoSwapBytes(Run& run) {
  Word word = Load(run, run.first());
  std::reverse(word.begin(), word.begin() + run.first().width);
  Store(run, run.first(), word);
}

void DoString(Run& run, bool copies) {
  State& state = run.state();
  const uint16_t width = run.row().widths;
  const std::optional<uint64_t> count =
      run.now.repeats ? Load(run, RegisterPlace(kRcx)).constant() : 1;
  if (run.now.repeats) state.SetGeneral(kRcx, Word::Constant(0));
  if (!count || *count > 8 * Stack::kMostWords || (state.flags.known & isa::kDirection) == 0)
    return LoseStringRegisters(run, copies);

  const int64_t step = state.flags.is_clear(isa::kDirection) ? width : -width;
  const int64_t distance = step * static_cast<int64_t>(*count);
  run.Charge(*count);
  for (int64_t at = 0; at != distance; at += step) {
    Store(run, MemoryPlace(kRdi, at, width),
          Load(run, copies ? MemoryPlace(kRsi, at, width) : RegisterPlace(kRax, width)));
  }
  for (const Register id : {kRdi, kRsi}) {
    if (id == kRdi || copies)
      state.SetGeneral(id, run.sums.Add(state.General(id), Word::Constant(distance)));
  }
}

void DoReadClock(Run& run, bool with_core) {
  for (const Register id : {kRax, kRdx, kRcx}) {
    if (id != kRcx || with_core) Store(run, RegisterPlace(id, 4), Word::Opaque());
  }
}

void DoPush(Run& run) { Push(run, Load(run, run.first()), run.first().width); }

void DoPop(Run& run) { Store(run, run.first(), Pop(run, run.first().width)); }

void DoLeave(Run& run) {
  SetRsp(run, Load(run, RegisterPlace(kRbp)));
  // With no frame to leave, what is popped would only be a second finding.
  const bool is_adrift =
      run.state().shape.adrift_below && !run.annotations.Waives(Check::kStackPointer);
  run.state().SetGeneral(kRbp, is_adrift ? Word::Reported() : Pop(run));
}

}  // namespace trampc::machine
