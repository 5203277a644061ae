// Jumps, calls and returns. What counts is where one really goes, however it is written.
#include <fmt/format.h>

#include <algorithm>

#include "compiler/machine/instructions/rules.h"
#include "compiler/machine/memory.h"
#include "compiler/machine/operands.h"
#include "compiler/machine/questions/questions.h"

namespace trampc::machine {
namespace {

constexpr size_t kDeepestCalls = 16;

struct Target {
  enum class Kind : uint8_t {
    kOwnCode,
    kRoutine,
    kReturnAddress,
    kLoaded,  // It came from a routine, or from memory that the machine does not follow.
    kReported,
    kGarbage,
  };
  Kind kind = Kind::kGarbage;
  uint32_t offset = 0;  // In the code.
  Routine routine;
  Word word;
};

Target TargetAt(Run& run, Address address, bool is_written_as_routine) {
  const std::optional<uint32_t> offset = OffsetInCode(run.program, address);
  if (offset && !is_written_as_routine) return {Target::Kind::kOwnCode, *offset};
  if (std::optional<Routine> routine = run.annotations.RoutineAt(address, *run.now.part)) {
    routine->address = address;
    run.outcome.routines_reached.push_back(address);
    if (!routine->doubt.empty()) run.Doubt([&] { return std::string(routine->doubt); });
    return {Target::Kind::kRoutine, 0, *routine};
  }
  return {.word = run.sums.Make(address)};
}

Target TargetIn(Run& run, const Word& word) {
  if (const std::optional<Address> address = run.sums.AddressIn(word))
    return TargetAt(run, *address, run.now.part->leaves);
  const bool is_loaded = std::ranges::all_of(
      word, [](Byte byte) { return byte.tag() == Tag::kForeign && byte.is_plain(); });
  return {.kind = word.has(Tag::kReported)       ? Target::Kind::kReported
                  : word.is(Tag::kReturnAddress) ? Target::Kind::kReturnAddress
                  : is_loaded                    ? Target::Kind::kLoaded
                                                 : Target::Kind::kGarbage,
          .word = word};
}

Target TargetOfOperand(Run& run) {
  if (run.first().kind != isa::Operand::Kind::kTarget) return TargetIn(run, Load(run, run.first()));
  return TargetAt(run, run.first().address(), run.now.part->leaves);
}

// Whatever it is, the run takes it for what should be there, so that the rest is still checked.
void DoubtTarget(Run& run, const Target& target, std::string_view verb) {
  run.outcome.followed_all = false;
  if (target.kind == Target::Kind::kReported) return;
  if (target.kind == Target::Kind::kLoaded) {
    return run.Doubt([&] {
      return fmt::format("this {} an address that is not known, so it may be the wrong one", verb);
    });
  }
  run.Fail(Check::kCallee, [&] {
    return Explanation{fmt::format("this {} {}, which is not known to be the start of a routine",
                                   verb, Describe(run, target.word))};
  });
}

void GoTo(Run& run, uint32_t offset, uint32_t pauses_passed) {
  const std::span<const Pause> pauses = run.program.pauses;
  const auto first = std::ranges::lower_bound(pauses, offset, {}, &Pause::offset) - pauses.begin();
  run.path.position = {offset, static_cast<uint32_t>(first + pauses_passed)};
}

void JumpWithin(Run& run, uint32_t offset, uint32_t pauses_passed) {
  GoTo(run, offset, pauses_passed);
  if (offset <= run.now.offset) CloseTurn(run);
}

bool IsBodyDue(const Run& run) {
  return run.contract.has_body && run.state().duties.progress == Duties::kBeforeBody;
}

void ReportUnpaired(Run& run) {
  run.outcome.pairs_calls = false;
  run.Fail(
      Check::kPairing,
      "this does not return to where the latest call came from, which upsets return prediction "
      "and breaks shadow stacks");
}

// The routine's `ret` is the program's.
void TailCall(Run& run, const Routine& routine) {
  run.observer.Leave(run.state());
  CallRoutine(run, routine, 8);
  if (!run.has_ended) LeaveByReturn(run, Peek(run, MemoryPlace(kRsp, 0)), 8);
}

void JumpToRoutine(Run& run, const Routine& routine) {
  const Contract& contract = run.contract;

  const bool is_plain = routine.kind == Routine::Kind::kPlain;
  if (routine.kind != Routine::Kind::kBody) {
    // From a patch site, a routine that the trampoline jumps to returns into the body.
    if (!IsBodyDue(run) ||
        (contract.patch_site && run.state().shape.rsp == 8 * contract.pushed_words && !is_plain))
      return TailCall(run, routine);
    if (is_plain && !contract.names_body) {
      run.Doubt("this was taken for a jump to the body; declare that address as `code(original)`");
    } else {
      run.Fail(Check::kCallee, [&] {
        return Explanation{
            fmt::format("this jumps to {}, which is not the body",
                        Describe(run, run.sums.Make(run.outcome.routines_reached.back())))};
      });
    }
  }
  // What such a body leaves behind need not be what the caller is owed.
  const bool may_fall_short = contract.other_body || !run.claims.on_exit.empty();
  if (routine.kind == Routine::Kind::kBody && may_fall_short) return TailCall(run, routine);
  run.observer.Leave(run.state());
  if (routine.kind == Routine::Kind::kBody) CheckCalleeIsDue(run, routine.callee);
  LeaveForBody(run, routine.address);
}

void JumpTo(Run& run, const Target& target) {
  switch (target.kind) {
    case Target::Kind::kOwnCode: return JumpWithin(run, target.offset, run.now.part->pauses_passed);
    case Target::Kind::kRoutine: return JumpToRoutine(run, target.routine);
    case Target::Kind::kReturnAddress:
      run.observer.Leave(run.state());
      // No prediction holds on another stack.
      if (!run.state().shape.has_switched) ReportUnpaired(run);
      return LeaveByReturn(run, target.word, 0);
    case Target::Kind::kLoaded:
    case Target::Kind::kReported:
    case Target::Kind::kGarbage:
      DoubtTarget(run, target, "jumps to");
      return JumpToRoutine(run, {IsBodyDue(run) ? Routine::Kind::kBody : Routine::Kind::kPlain});
  }
}

void CallOwnCode(Run& run, uint32_t offset) {
  std::vector<uint32_t>& calls = run.state().shape.calls;
  if (calls.size() == kDeepestCalls) {
    run.Doubt("these calls within the code nest too deeply to follow");
    return run.GiveUp();
  }
  // A call of the next instruction only reads rip, and processors expect no return for it.
  const bool reads_rip = offset == run.now.end && run.first().kind == isa::Operand::Kind::kTarget;
  if (!reads_rip) calls.push_back(run.now.end);
  Push(run, run.sums.Make(run.program.origin.Plus(run.now.end)));
  GoTo(run, offset, run.now.part->pauses_passed);
}

void ReturnAndDrop(Run& run, int64_t bytes) {
  const Word address = Peek(run, MemoryPlace(kRsp, 0));
  std::vector<uint32_t>& calls = run.state().shape.calls;
  const std::optional<Address> known = run.sums.AddressIn(address);
  const std::optional<uint32_t> offset = known ? OffsetInCode(run.program, *known) : std::nullopt;
  const bool replaces_call = !calls.empty() && !address.is(Tag::kReturnAddress);
  if (IsDestination(run, address) ||
      (!offset && !replaces_call && !(known && run.annotations.RoutineAt(*known, *run.now.part)))) {
    run.observer.Leave(run.state());
    return LeaveByReturn(run, address, 8 + bytes);
  }
  // The code has pushed this address itself.
  const uint32_t target = offset.value_or(0);
  const bool is_paired = !calls.empty() && offset && target == calls.back();
  if (!is_paired) ReportUnpaired(run);
  if (!calls.empty()) calls.pop_back();
  MoveRsp(run, 8 + bytes);
  if (!offset) return JumpTo(run, TargetIn(run, address));
  is_paired ? GoTo(run, target, 0) : JumpWithin(run, target, 0);
}

}  // namespace

void DoJump(Run& run) {
  if (run.now.part->returns) return ReturnAndDrop(run, 0);
  if (!run.claims.on_exit.empty() || run.state().shape.has_switched) {
    const Word address = Load(run, run.first());
    // Where a way back is due, a value that is no address is taken for a wrong one.
    const bool is_astray = address.front().has_identity() && !run.sums.AddressIn(address) &&
                           (NamesDestination(run) || address.is(Tag::kOthers));
    if (is_astray || IsDestination(run, address)) {
      run.observer.Leave(run.state());
      return LeaveByReturn(run, address, 0);
    }
  }
  JumpTo(run, TargetOfOperand(run));
}

void DoJumpIf(Run& run) {
  const isa::Condition& condition = run.row().condition;
  Choose(
      run, condition,
      [&] {
        Learn(run.state(), condition, true);
        DoJump(run);
      },
      [&] { Learn(run.state(), condition, false); });
}

void DoCall(Run& run) {
  const Target target = TargetOfOperand(run);
  if (target.kind == Target::Kind::kOwnCode) return CallOwnCode(run, target.offset);
  if (target.word == Word::ReturnAddress(Return::kToFunction))
    return CallRoutine(run, {Routine::Kind::kBody}, 0);
  if (target.kind == Target::Kind::kRoutine) return CallRoutine(run, target.routine, 0);
  if (target.kind != Target::Kind::kLoaded || !run.annotations.AllowsUnknownRoutines())
    DoubtTarget(run, target, "calls");
  CallRoutine(run, run.annotations.UnknownRoutine(), 0);
}

void DoReturn(Run& run) { ReturnAndDrop(run, run.now.count == 1 ? run.first().number : 0); }

void DoTrap(Run& run) {
  const bool is_waived =
      run.Fail(Check::kPairing, "this trap is reached, so the trampoline never returns");
  // Whoever handles a breakpoint goes on after it.
  if (!is_waived || run.row().name() != "int3") run.End();
}

}  // namespace trampc::machine
