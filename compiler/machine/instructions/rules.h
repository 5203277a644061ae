// What each Operation of the table does to the state, by the file that says so. Private to this
// room.
#pragma once

#include <optional>

#include "compiler/machine/run.h"

namespace trampc::machine {

// moves.cc
void DoMove(Run& run);
void DoSignExtend(Run& run);
void DoWidenAccumulator(Run& run);
void DoSpreadSign(Run& run);
void DoAddress(Run& run);
void DoMoveIf(Run& run);
void DoSetIf(Run& run);
void DoExchange(Run& run);
void DoSwapBytes(Run& run);
void DoString(Run& run, bool copies);
void DoReadClock(Run& run, bool with_core);
void DoPush(Run& run);
void DoPop(Run& run);
void DoLeave(Run& run);

// conditions.cc
// Writes and spoils the flags that the row says; those in `known` get their values from `set`.
void WriteFlags(Run& run, isa::FlagSet known = 0, isa::FlagSet set = 0);
// The same, with the zero, sign and parity flags taken from a result of `width` bytes.
void WriteFlagsOf(Run& run, const Word& result, int width, isa::FlagSet known, isa::FlagSet set);
// Nothing if the flags do not say.
std::optional<bool> Decide(const Flags& flags, const isa::Condition& condition);
// What a path learns from the way that a jump went.
void Learn(State& state, const isa::Condition& condition, bool holds);
void DoPushFlags(Run& run);
void DoPopFlags(Run& run);
void DoWriteFlag(Run& run, bool is_set);
void DoFlipFlag(Run& run);
void DoFlagsToAh(Run& run);
void DoAhToFlags(Run& run);

// Does whichever of the two the condition picks, or each on a path of its own.
void Choose(Run& run, const isa::Condition& condition, const auto& if_so, const auto& if_not) {
  const std::optional<bool> holds = Decide(run.state().flags, condition);
  if (holds) return *holds ? if_so() : if_not();
  const auto take = [&](bool is_so) {
    run.observer.Branch(run.state(), condition, is_so);
    is_so ? if_so() : if_not();
  };
  run.Fork([&] { take(true); }, [&] { take(false); });
}

// addition.cc
enum class Sign : uint8_t { kPlus, kMinus };
// Stores the result if the row says so, and remembers a register that the zero flag speaks of.
void FinishArithmetic(Run& run, const Word& result);
void DoAddition(Run& run, Sign sign);
void DoCount(Run& run, Sign sign);
void DoNegate(Run& run);
void DoExchangeAdd(Run& run);
void DoCompareExchange(Run& run);

// multiplication.cc
void DoMultiply(Run& run, bool is_signed);
void DoDivide(Run& run, bool is_signed);

// logic.cc
enum class Logic : uint8_t { kAnd, kOr, kXor };
enum class Counted : uint8_t { kOnes, kLeadingZeros, kTrailingZeros };
Word Combine(Logic logic, const Word& a, const Word& b);
void DoLogic(Run& run, Logic logic);
void DoNot(Run& run);
void DoBit(Run& run, std::optional<Logic> change);
void DoCountBits(Run& run, Counted counted);
void DoFindBit(Run& run, bool is_highest);

// shifts.cc
enum class Shift : uint8_t { kLeft, kRight, kRightSigned, kRoundLeft, kRoundRight };
void DoShift(Run& run, Shift shift);

// transfers.cc
void DoJump(Run& run);
void DoJumpIf(Run& run);
void DoCall(Run& run);
void DoReturn(Run& run);
void DoTrap(Run& run);

// vector_moves.cc
void DoMoveVector(Run& run);
void DoMoveScalar(Run& run);
void DoMoveHalf(Run& run, size_t from);
void DoMoveZeroing(Run& run);
void DoXorVector(Run& run);
void DoZeroVectors(Run& run, size_t from);

// floating_point.cc
void DoLoadX87(Run& run);
void DoStoreX87(Run& run);
// `at` is the control word's place in State::controls.
void SetControl(Run& run, size_t at, std::span<const Byte> bytes);
void DoLoadControl(Run& run, size_t at);
void DoStoreControl(Run& run, size_t at);

// saved_state.cc
enum class AreaFormat : uint8_t { kLegacy, kStandard, kCompact };
void DoSave(Run& run, AreaFormat format);
void DoRestoreLegacy(Run& run);
void DoRestore(Run& run);

// unknown.cc: for an instruction that has no row.
void DoUnknown(Run& run);

}  // namespace trampc::machine
