// Is all as it must be when control leaves the trampoline for good?
#include <fmt/format.h>

#include <algorithm>

#include "compiler/machine/questions/questions.h"

namespace trampc::machine {
namespace {

constexpr const char* kOnLeaving = "on leaving";

// `rip holds ...` or `rsp holds ...`, of `on exit`.
const Claim* ExitClaimOn(const Run& run, Register id) {
  const auto found = std::ranges::find_if(run.claims.on_exit, [&](const Claim& claim) {
    return claim.kind == Claim::Kind::kHolds && claim.place.is_register() && claim.place.reg == id;
  });
  return found != run.claims.on_exit.end() ? &*found : nullptr;
}

// Where rsp must be once control has left.
int64_t DueRsp(Run& run, Return to) {
  const int64_t usual = run.contract.return_bytes() - (to == Return::kToCaller ? 0 : 8);
  const Claim* const claim = ExitClaimOn(run, kRsp);
  if (claim == nullptr) return usual;
  const std::optional<int64_t> offset = WordOf(run, claim->value).stack_offset();
  if (!offset) run.Fail(Check::kEvaluation, "`on exit` must give rsp an address in the stack");
  return offset.value_or(usual);
}

// `address` is where the caller or the function gets control back, and `rsp` is as it finds it.
// Returns whether to go on.
bool CheckWayBack(Run& run, const Word& address, int64_t rsp, int64_t wanted, Return to) {
  const State& state = run.state();
  if (state.shape.adrift_below) return run.annotations.Waives(Check::kStackPointer);
  if (address.has(Tag::kReported)) return false;
  if (rsp == wanted && address == Word::ReturnAddress(to)) {
    if (!state.overshoot || state.released <= wanted) return true;
    const LineId exit = std::exchange(run.line, *state.overshoot);
    run.Fail(Check::kStackPointer,
             "this takes rsp above the caller's own data, which any interrupt may then overwrite");
    run.line = exit;
    return true;
  }
  return run.Fail(Check::kStackPointer, [&] {
    if (!run.contract.has_return_address && address != Word::ReturnAddress(to)) {
      return Explanation{
          "there is no return address; say where control goes, in `on exit { rip holds VALUE }`"};
    }
    if (rsp == wanted) {
      return Explanation{
          fmt::format("the return address has been replaced with {}", Describe(run, address))};
    }
    if (address == Word::ReturnAddress(to)) {
      return Explanation{fmt::format("this leaves rsp {} bytes too {}", std::abs(rsp - wanted),
                                     rsp > wanted ? "high" : "low")};
    }
    return Explanation{fmt::format("rsp is not back at the return address: it points at {}",
                                   Describe(run, address))};
  });
}

void CheckWhatIsKept(Run& run, bool skips_patch_site) {
  const auto& kept_bytes = run.contract.convention->kept_bytes;
  for (size_t id = 0; id < kept_bytes.size(); ++id) {
    if (kept_bytes[id] != 0)
      ExpectUnchanged(run, Check::kCalleeSaved, {static_cast<Register>(id), kept_bytes[id]},
                      kOnLeaving);
  }
  CheckOwnClaims(run, run.claims.on_exit, Check::kResult, kOnLeaving);
  CheckNothingIsOwed(run);
  if (!skips_patch_site && run.state().shape.calls.empty()) return;
  run.Fail(Check::kPairing, [&] {
    return Explanation{
        fmt::format("{} gets no return, which upsets return prediction and breaks shadow stacks",
                    skips_patch_site ? "the patch site's call" : "a call within the code")};
  });
}

// `rsp` points at the body's return address.
void EnterBody(Run& run, int64_t rsp, Address body = {}) {
  run.observer.BeginCall(run.state(), {.kind = Routine::Kind::kBody, .address = body},
                         *run.now.part);
  run.observer.Deliver(run.state(), Word::Named(Tag::kResult), *run.now.part);
  if (run.state().shape.x87_depth != 0)
    run.Fail(Check::kArguments, "the x87 stack must be empty when the body starts");
  CheckArguments(run, rsp + 8);
}

Word StackWord(const Run& run, int64_t offset) {
  Word word;
  run.state().stack.Read(offset, word);
  return word;
}

}  // namespace

bool NamesDestination(const Run& run) { return ExitClaimOn(run, kRip) != nullptr; }

bool IsDestination(Run& run, const Word& address) {
  const Claim* const claim = ExitClaimOn(run, kRip);
  return claim != nullptr && address == WordOf(run, claim->value);
}

void LeaveByReturn(Run& run, const Word& taken, int64_t dropped) {
  run.End();
  const Contract& contract = run.contract;
  const int64_t rsp = run.state().shape.rsp + dropped;
  const bool is_body_due =
      contract.patch_site && run.state().duties.progress == Duties::kBeforeBody;
  Word address = taken;
  // The destination that the contract names stands in for the return address.
  if (const Claim* claim = ExitClaimOn(run, kRip); claim != nullptr && !taken.has(Tag::kReported)) {
    const Word wanted = WordOf(run, claim->value);
    if (taken != wanted && !run.Fail(Check::kStackPointer, [&] {
          return Explanation{fmt::format("control should go to {}, but goes to {}",
                                         Describe(run, wanted), Describe(run, taken))};
        }))
      return;
    address = Word::ReturnAddress(is_body_due ? Return::kToFunction : Return::kToCaller);
  }
  // Any other address is taken for the one that is due.
  const bool is_to_function = address.is(Tag::kReturnAddress)
                                  ? address == Word::ReturnAddress(Return::kToFunction)
                                  : is_body_due && rsp != contract.return_bytes();
  const Return to = is_to_function ? Return::kToFunction : Return::kToCaller;
  if (!CheckWayBack(run, address, rsp, DueRsp(run, to), to)) return;
  CheckWhatIsKept(run, contract.patch_site && !is_to_function);
  if (!is_to_function) return CheckResult(run);
  // What the code may write, it may replace.
  if (rsp == contract.return_bytes() - 8 && !MayWrite(run, rsp))
    CheckWayBack(run, StackWord(run, rsp), rsp + 8, rsp + 8, Return::kToCaller);
  EnterBody(run, rsp);
}

void LeaveByEnd(Run& run) {
  const Word end = WordOf(run, {Named::Kind::kEnd});
  if (IsDestination(run, end)) {
    static constexpr Part kNoCode;
    if (run.now.part == nullptr) run.now.part = &kNoCode;
    run.observer.Leave(run.state());
    return LeaveByReturn(run, end, 0);
  }
  run.Fail(Check::kPairing, "the code runs past its end, with no return");
  run.End();
}

void LeaveForBody(Run& run, Address body) {
  run.End();
  const int64_t rsp = run.state().shape.rsp;
  const Word top = StackWord(run, rsp);
  const bool returns_into_itself = top == Word::ReturnAddress(Return::kToFunction);
  if (returns_into_itself) {
    run.Fail(Check::kStackPointer, "the body would return into its own start");
  } else if (!CheckWayBack(run, top, rsp + 8, run.contract.return_bytes(), Return::kToCaller)) {
    return;
  }
  CheckWhatIsKept(run, run.contract.patch_site && !returns_into_itself);
  EnterBody(run, rsp, body);
}

}  // namespace trampc::machine
