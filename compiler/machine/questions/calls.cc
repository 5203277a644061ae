// Does a routine get what the System V ABI promises it? What does it leave behind?
#include <algorithm>

#include "compiler/machine/operands.h"
#include "compiler/machine/questions/questions.h"

namespace trampc::machine {
namespace {

// A hook may be given the usual control words in place of the caller's, but not garbage.
void CheckModesAtCall(Run& run) {
  const State& state = run.state();
  if (!state.flags.is_clear(isa::kDirection))
    run.Fail(Check::kCallee, "the direction flag must be clear at a call");
  const Word at_entry = State::ControlsAtEntry();
  if (state.controls == at_entry) return;
  // The bits of mxcsr and of the x87 control word that keep floating point from trapping.
  constexpr uint64_t kExceptionMasks = 0x1f80 | uint64_t{0x3f} << 8 * State::kX87Control;
  const uint64_t unmasked = kExceptionMasks & ~state.controls.bits().value;
  for (size_t i = 0; i < at_entry.size(); ++i) {
    const Byte byte = state.controls[i];
    if (byte == at_entry[i] || byte.tag() == Tag::kReported || (unmasked >> 8 * i & 0xff) == 0)
      continue;
    run.Fail(Check::kCallee,
             "at this call, mxcsr or the x87 control word may let floating point trap");
  }
}

// Findings are then at the claim's line.
void ForEachClaim(Run& run, const Routine& routine, const auto& visit) {
  const LineId call = run.line;
  for (const Claim& claim : routine.claims) {
    run.line = claim.line;
    visit(claim);
  }
  run.line = call;
}

bool Locates(const Claim& claim, const Place& share) {
  return claim.kind == Claim::Kind::kReturns && claim.value.kind == Named::Kind::kAddress &&
         share.reg == kNoRegister && share.segment == Segment::kNone &&
         share.address() == Address{claim.value.symbol, claim.value.number};
}

void SpoilScratch(Run& run, const Routine& routine) {
  State& state = run.state();
  const Byte spoiled = Byte::Spoiled(run.line);
  for (const Register id : kScratchRegisters) state.generals[id] = Word::Filled(spoiled);
  state.generals[kRax] = Word::Filled(Byte(Tag::kForeign));
  state.ForgetTest();
  state.vectors.Spoil(Vectors::kAll, spoiled);
  state.flags.Spoil(isa::kStatusFlags, run.line);
  state.flags.Write(isa::kDirection, isa::kDirection);
  state.stack.Drop(state.shape.rsp - run.contract.red_zone - 8, state.shape.rsp);
  if (routine.may_write_numbers) {
    state.stack.ForEachWord([](Word& word) {
      std::ranges::replace_if(
          word, [](Byte byte) { return byte.tag() == Tag::kNumber; }, Byte(Tag::kForeign));
    });
  }
  for (size_t i = 0; i < state.shares.size(); ++i) {
    const auto locates_it = [&](const Claim& claim) {
      return Locates(claim, run.contract.shares[i]);
    };
    if (std::ranges::none_of(routine.claims, locates_it)) state.shares[i] = Word::Filled(spoiled);
  }
}

// All of a register that carries a result has been written, though only some of it has a name.
void ReceiveResult(Run& run) {
  State& state = run.state();
  const std::span<const WordPlace> words = run.contract.results;
  if (words.empty()) state.SetGeneral(kRax, Word::Named(Tag::kResult));
  state.SetX87Depth(X87ValuesIn(words));
  for (const WordPlace& word : words) {
    if (word.reg == kNoRegister) continue;
    const Word result = Word::Named(Tag::kResult, word.part);
    if (IsGeneral(word.reg)) {
      state.SetGeneral(word.reg, result);
      continue;
    }
    Wide bytes = state.Get(word.reg);
    if (word.lane == 0) bytes.fill(Byte::Opaque());
    std::ranges::copy(result, bytes.begin() + 8 * word.lane);
    if (IsX87(word.reg)) {
      state.SetX87(word.reg, bytes);
    } else {
      state.vectors.Edit(word.reg) = bytes;
    }
  }
}

void RunBody(Run& run, int64_t stack_arguments) {
  State& state = run.state();
  for (const Tag stale : {Tag::kVerdict, Tag::kOverride, Tag::kResult, Tag::kShared})
    state.ForgetAll(stale, run.sums);
  for (uint32_t i = 0; i < state.shares.size(); ++i) state.shares[i] = Word::Named(Tag::kShared, i);
  // A callee may use its stack arguments as scratch. A word that holds none has had its finding.
  const Word spoiled = Word::Filled(Byte::Spoiled(run.line));
  for (const WordPlace& word : run.contract.arguments) {
    const int64_t offset = stack_arguments + 8 * int64_t{word.stack};
    if (!word.in_register && state.stack.WordAt(offset & -8)[offset & 7].tag() == Tag::kCallerStack)
      state.stack.Write(offset, spoiled);
  }
  ReceiveResult(run);
  state.duties.progress = Duties::kAfterBody;
  state.duties.has_untested_verdict = false;
}

}  // namespace

void CallRoutine(Run& run, const Routine& routine, int64_t pushed) {
  State& state = run.state();
  const Contract& contract = run.contract;
  const bool is_body = routine.kind == Routine::Kind::kBody;
  const int64_t rsp = state.shape.rsp + pushed;
  run.Charge(routine.claims.size() + state.words() / 8);
  if (is_body && contract.unnamed && contract.unnamed->stack_words == contract.stack_words &&
      rsp != contract.return_bytes())
    run.Doubt(
        "the body gets none of the unnamed arguments that the caller may have put on the stack");

  run.observer.BeginCall(state, routine, *run.now.part);
  ForEachClaim(run, routine, [&](const Claim& claim) { CheckClaim(run, claim); });
  CheckCallAlignment(run, rsp, is_body ? contract.body_alignment : contract.call_alignment);
  if (state.shape.x87_depth != 0) run.Fail(Check::kCallee, "the x87 stack must be empty at a call");
  state.SetX87Depth(0);
  is_body ? CheckArguments(run, rsp) : CheckModesAtCall(run);
  CheckCalleeIsDue(run, routine.callee);

  // The memory that the routine writes is found through the registers that it was given.
  ForEachClaim(run, routine, [&](const Claim& claim) {
    if (claim.place.is_memory()) ApplyClaim(run, claim);
  });
  SpoilScratch(run, routine);
  if (is_body) RunBody(run, rsp);
  ForEachClaim(run, routine, [&](const Claim& claim) {
    if (!claim.place.is_memory()) ApplyClaim(run, claim);
  });
  run.observer.Resume(state);
}

}  // namespace trampc::machine
