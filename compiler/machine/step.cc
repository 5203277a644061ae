// Finds the rule for an instruction. There is no default: a new Operation does not compile until
// it has one.
#include "compiler/machine/instructions/rules.h"
#include "compiler/machine/operands.h"
#include "compiler/machine/questions/questions.h"

namespace trampc::machine {

void Step(Run& run) {
  if (run.now.row == nullptr) return DoUnknown(run);
  const isa::Row& row = run.row();
  using enum isa::Operation;
  if (row.flags.reads != 0 && row.operation != kPushFlags && row.operation != kFlagsToAh)
    CheckFlagsAreLive(run, row.flags.reads);
  if (row.has(isa::kPrivileged)) run.Doubt("this traps unless the kernel runs it");
  for (size_t i = 0; run.observer.visits_instructions && i < run.now.count; ++i) {
    const Place& place = run.now.operands[i];
    const bool is_word = place.is_memory() || (place.is_register() && IsGeneral(place.reg));
    if (row.flags.writes != 0 && is_word && place.width <= 8)
      run.observer.NoteCompared(Peek(run, place));
  }

  switch (row.operation) {
    case kNothing: return;
    case kTrap: return DoTrap(run);

    case kMove:
    case kZeroExtend: return DoMove(run);
    case kSignExtend: return DoSignExtend(run);
    case kWidenAccumulator: return DoWidenAccumulator(run);
    case kSpreadSign: return DoSpreadSign(run);
    case kAddress: return DoAddress(run);
    case kMoveIf: return DoMoveIf(run);
    case kSetIf: return DoSetIf(run);
    case kExchange: return DoExchange(run);
    case kSwapBytes: return DoSwapBytes(run);
    case kCopyString:
    case kFillString: return DoString(run, row.operation == kCopyString);
    case kReadClock:
    case kReadClockAndCore: return DoReadClock(run, row.operation == kReadClockAndCore);
    case kPush: return DoPush(run);
    case kPop: return DoPop(run);
    case kLeave: return DoLeave(run);

    case kPushFlags: return DoPushFlags(run);
    case kPopFlags: return DoPopFlags(run);
    case kClearFlag:
    case kSetFlag: return DoWriteFlag(run, row.operation == kSetFlag);
    case kFlipFlag: return DoFlipFlag(run);
    case kFlagsToAh: return DoFlagsToAh(run);
    case kAhToFlags: return DoAhToFlags(run);

    case kAdd: return DoAddition(run, Sign::kPlus);
    case kSubtract: return DoAddition(run, Sign::kMinus);
    case kIncrement: return DoCount(run, Sign::kPlus);
    case kDecrement: return DoCount(run, Sign::kMinus);
    case kNegate: return DoNegate(run);
    case kExchangeAdd: return DoExchangeAdd(run);
    case kCompareExchange: return DoCompareExchange(run);
    case kMultiply:
    case kMultiplySigned: return DoMultiply(run, row.operation == kMultiplySigned);
    case kDivide:
    case kDivideSigned: return DoDivide(run, row.operation == kDivideSigned);

    case kAnd: return DoLogic(run, Logic::kAnd);
    case kOr: return DoLogic(run, Logic::kOr);
    case kXor: return DoLogic(run, Logic::kXor);
    case kNot: return DoNot(run);
    case kTestBit: return DoBit(run, std::nullopt);
    case kSetBit: return DoBit(run, Logic::kOr);
    case kClearBit: return DoBit(run, Logic::kAnd);
    case kFlipBit: return DoBit(run, Logic::kXor);
    case kShiftLeft: return DoShift(run, Shift::kLeft);
    case kShiftRight: return DoShift(run, Shift::kRight);
    case kShiftRightSigned: return DoShift(run, Shift::kRightSigned);
    case kRotateLeft: return DoShift(run, Shift::kRoundLeft);
    case kRotateRight: return DoShift(run, Shift::kRoundRight);
    case kCountBits: return DoCountBits(run, Counted::kOnes);
    case kCountLeadingZeros: return DoCountBits(run, Counted::kLeadingZeros);
    case kCountTrailingZeros: return DoCountBits(run, Counted::kTrailingZeros);
    case kLowestBit:
    case kHighestBit: return DoFindBit(run, row.operation == kHighestBit);

    case kJump: return DoJump(run);
    case kJumpIf: return DoJumpIf(run);
    case kCall: return DoCall(run);
    case kReturn: return DoReturn(run);

    case kMoveVector: return DoMoveVector(run);
    case kMoveScalar: return DoMoveScalar(run);
    case kMoveLow: return DoMoveHalf(run, 0);
    case kMoveHigh: return DoMoveHalf(run, 8);
    case kMoveZeroing: return DoMoveZeroing(run);
    case kXorVector: return DoXorVector(run);
    case kZeroUpper: return DoZeroVectors(run, 16);
    case kZeroVectors: return DoZeroVectors(run, 0);

    case kLoadX87: return DoLoadX87(run);
    case kStoreX87: return DoStoreX87(run);
    case kLoadMxcsr: return DoLoadControl(run, State::kMxcsr);
    case kStoreMxcsr: return DoStoreControl(run, State::kMxcsr);
    case kLoadX87Control: return DoLoadControl(run, State::kX87Control);
    case kStoreX87Control: return DoStoreControl(run, State::kX87Control);

    case kSaveLegacy: return DoSave(run, AreaFormat::kLegacy);
    case kSaveState: return DoSave(run, AreaFormat::kStandard);
    case kSaveChangedState:
      run.Doubt("this may skip what it takes to be in the area already");
      return DoSave(run, AreaFormat::kStandard);
    case kSaveCompactState: return DoSave(run, AreaFormat::kCompact);
    case kRestoreLegacy: return DoRestoreLegacy(run);
    case kRestoreState: return DoRestore(run);
  }
}

}  // namespace trampc::machine
