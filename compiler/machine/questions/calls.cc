// Does a routine get what its convention promises it? What does it leave behind?
#include <algorithm>

#include "compiler/machine/memory.h"
#include "compiler/machine/operands.h"
#include "compiler/machine/questions/questions.h"

namespace trampc::machine {
namespace {

// A hook may be given the usual control words in place of the caller's, but not garbage.
void CheckModesAtCall(Run& run, const Convention& convention) {
  const State& state = run.state();
  if (convention.clears_direction && !state.flags.is_clear(isa::kDirection))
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
    if (claim.is_of_dynamic_slot) {
      std::ranges::for_each(SpreadOverSlot(run, claim), visit);
    } else {
      visit(claim);
    }
  }
  run.line = call;
}

bool Locates(const Claim& claim, const Place& share) {
  return claim.kind == Claim::Kind::kReturns && claim.value.kind == Named::Kind::kAddress &&
         share.reg == kNoRegister && share.segment == Segment::kNone &&
         share.address() == Address{claim.value.symbol, claim.value.number};
}

void SpoilRegisters(State& state, const Convention& convention, LineId line) {
  const Byte spoiled = Byte::Spoiled(line);
  for (int number = 0; number < kGeneralRegisters; ++number) {
    if (!convention.keeps(GeneralRegister(number))) state.generals[number] = Word::Filled(spoiled);
  }
  if (!convention.keeps(kRax)) state.generals[kRax] = Word::Filled(Byte(Tag::kForeign));
  state.ForgetTest();
  Vectors::Set lost = 0;
  for (auto id = kXmm0; !IsX87(id); id = static_cast<Register>(id + 1)) {
    const size_t kept = convention.kept_bytes[id];
    lost |= kept == 0 ? Vectors::BitOf(id) : 0;
    if (kept == 0 || kept == Wide().size() || IsMask(id)) continue;
    Wide& bytes = state.vectors.Edit(id);
    std::fill(bytes.begin() + kept, bytes.end(), spoiled);
  }
  state.vectors.Spoil(lost, spoiled);
  if (convention.keeps(kRflags)) return;
  state.flags.Spoil(isa::kStatusFlags, line);
  if (convention.clears_direction) state.flags.Write(isa::kDirection, isa::kDirection);
}

void SpoilScratch(Run& run, const Routine& routine, const Convention& convention) {
  State& state = run.state();
  const Byte spoiled = Byte::Spoiled(run.line);
  SpoilRegisters(state, convention, run.line);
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

// A callee may use its stack arguments as scratch, and the copies that it gets by reference. A word
// that holds none has had its finding.
void SpoilArguments(Run& run, int64_t stack_arguments) {
  State& state = run.state();
  const Word spoiled = Word::Filled(Byte::Spoiled(run.line));
  const std::span<const WordPlace> words = run.contract.body().arguments;
  for (const WordPlace& word : words) {
    if (!word.by_reference) continue;
    const Word pointer =
        run.sums.Add(WordAtPlace(state, word, stack_arguments), Word::Constant(8 * word.part));
    const auto bytes = std::span(spoiled).first(word.bytes);
    const std::optional<int64_t> offset = pointer.stack_offset();
    if (offset && *offset < 8 * Stack::kMostWords - 8 && *offset >= state.shape.rsp)
      state.stack.Write(*offset, bytes);
    WriteRegions(run, Segment::kNone, pointer, bytes);
  }
  for (const WordPlace& word : words) {
    const int64_t offset = stack_arguments + 8 * int64_t{word.stack};
    if (!word.in_register &&
        (run.contract.other_body ||
         state.stack.WordAt(offset & -8)[offset & 7].tag() == Tag::kCallerStack))
      state.stack.Write(offset, spoiled);
  }
}

void RunBody(Run& run, const Word& result_buffer) {
  State& state = run.state();
  for (const Tag stale : {Tag::kVerdict, Tag::kOverride, Tag::kShared})
    state.ForgetAll(stale, run.sums);
  for (uint32_t i = 0; i < state.shares.size(); ++i) state.shares[i] = Word::Named(Tag::kShared, i);
  ReceiveResult(run, run.contract.body().results);
  if (run.contract.other_body) FillResultBuffer(run, result_buffer);
}

const Convention* OwnConventionOf(const Contract& contract, const Routine& routine) {
  if (routine.kind == Routine::Kind::kBody) return contract.body().convention;
  if (routine.callee == CalleeId::kNone) return nullptr;
  return contract.callees[static_cast<size_t>(routine.callee)].convention;
}

}  // namespace

void CallRoutine(Run& run, const Routine& routine, int64_t pushed) {
  State& state = run.state();
  const Contract& contract = run.contract;
  const bool is_body = routine.kind == Routine::Kind::kBody;
  const Convention* const own = OwnConventionOf(contract, routine);
  const Convention& convention = own != nullptr ? *own : DefaultConvention();
  const int64_t rsp = state.shape.rsp + pushed;
  run.Charge(routine.claims.size() + state.words() / 8);
  if (is_body && contract.unnamed && contract.unnamed->stack_words == contract.stack_words &&
      rsp != contract.return_bytes())
    run.Doubt(
        "the body gets none of the unnamed arguments that the caller may have put on the stack");

  run.observer.BeginCall(state, routine, *run.now.part);
  ForEachClaim(run, routine, [&](const Claim& claim) { CheckClaim(run, claim); });
  CheckCallAlignment(run, rsp,
                     is_body          ? contract.body_alignment
                     : own != nullptr ? own->stack_alignment
                                      : contract.call_alignment);
  if (!convention.keeps(kSt0) && state.shape.x87_depth != 0) {
    run.Fail(Check::kCallee, "the x87 stack must be empty at a call");
    state.SetX87Depth(0);
  }
  is_body ? CheckArguments(run, rsp) : CheckModesAtCall(run, convention);
  CheckCalleeIsDue(run, routine.callee);

  ForgetSharedRegions(run);
  // The memory that the routine writes is found through the registers that it was given.
  ForEachClaim(run, routine, [&](const Claim& claim) {
    if (claim.place.is_memory()) ApplyClaim(run, routine, claim);
  });
  const Word result_buffer = state.General(convention.arguments[0]);
  if (is_body) SpoilArguments(run, rsp);
  if (convention.home_words != 0) {
    StoreForCallee(run, rsp,
                   std::vector(8 * size_t{convention.home_words}, Byte::Spoiled(run.line)),
                   "its home words, just above its return address");
  }
  SpoilScratch(run, routine, convention);
  if (is_body) RunBody(run, result_buffer);
  ForEachClaim(run, routine, [&](const Claim& claim) {
    if (!claim.place.is_memory()) ApplyClaim(run, routine, claim);
  });
  run.observer.Resume(state);
}

}  // namespace trampc::machine
