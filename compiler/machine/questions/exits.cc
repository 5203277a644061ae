// Is all as it must be when control leaves the trampoline for good?
#include <fmt/format.h>

#include <algorithm>

#include "compiler/machine/questions/questions.h"

namespace trampc::machine {
namespace {

constexpr const char* kOnReturn = "on return";

void CheckResult(Run& run) {
  const Contract& contract = run.contract;
  const State& state = run.state();
  run.observer.Deliver(state, state.generals[kRax], *run.now.part);
  const bool lacks_body = contract.has_body && (state.duties.progress & Duties::kBeforeBody) != 0;
  if (lacks_body) {
    const bool is_waived = run.Fail(Check::kResult, [&] {
      Explanation explanation{
          "on some path this returns to the caller, though the body has not run and no hook has "
          "replaced it"};
      if (!contract.patch_site && !contract.names_body) {
        explanation.notes.emplace_back(
            Span(),
            "a stub that the function itself calls says `caller { patch_site: true }`; one that "
            "stands in for no function says `has_body: false`");
      }
      return explanation;
    });
    if (!is_waived) return;
  }
  std::span<const WordPlace> words = contract.results;
  // A hook that stands in for the body returns one word.
  if (!contract.has_body) words = words.first(std::min<size_t>(words.size(), 1));
  for (const WordPlace& word : words) {
    if (word.bytes == 0) continue;
    const Word found = LaneOf(state, word.reg, word.lane);
    const bool is_hidden_pointer = contract.result_in_memory && Matches(found, EntryWord(kRdi));
    if (is_hidden_pointer ||
        (word.reg == kRax && Matches(found, Word::Named(Tag::kOverride), word.bytes)))
      continue;
    Expect(run, Check::kResult, found, Word::Named(Tag::kResult, word.part), word.bytes,
           [&] { return fmt::format("{}, {}", kOnReturn, RegisterName(word.reg, word.width)); });
  }
  if (state.shape.x87_depth != X87ValuesIn(words)) {
    run.Fail(Check::kResult, [&] {
      return Explanation{fmt::format("on return, the x87 stack holds {} values, not {}",
                                     state.shape.x87_depth, X87ValuesIn(words))};
    });
  }
  ExpectShared(run, Check::kResult, kOnReturn);
  ExpectModes(run, Check::kCalleeSaved, kOnReturn);
}

// `address` is where the caller or the function gets control back, and `rsp` is as it finds it.
// Returns whether to go on.
bool CheckWayBack(Run& run, const Word& address, int64_t rsp, Return to) {
  const State& state = run.state();
  if (state.shape.adrift_below) return run.annotations.Waives(Check::kStackPointer);
  if (address.has(Tag::kReported)) return false;
  const int64_t wanted = to == Return::kToCaller ? run.contract.return_bytes() : 8;
  if (rsp == wanted && address == Word::ReturnAddress(to)) {
    if (!state.overshoot) return true;
    const LineId exit = std::exchange(run.line, *state.overshoot);
    run.Fail(Check::kStackPointer,
             "this takes rsp above the caller's own data, which any interrupt may then overwrite");
    run.line = exit;
    return true;
  }
  return run.Fail(Check::kStackPointer, [&] {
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
  for (const Register id : kCalleeSavedRegisters)
    ExpectUnchanged(run, Check::kCalleeSaved, {id, 8}, "on leaving");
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

void LeaveByReturn(Run& run, const Word& address, int64_t dropped) {
  run.End();
  const Contract& contract = run.contract;
  const int64_t rsp = run.state().shape.rsp + dropped;
  // Any other address is taken for the one that is due.
  const bool is_to_function = address.is(Tag::kReturnAddress)
                                  ? address == Word::ReturnAddress(Return::kToFunction)
                                  : contract.patch_site && rsp != contract.return_bytes() &&
                                        run.state().duties.progress == Duties::kBeforeBody;
  if (!CheckWayBack(run, address, rsp, is_to_function ? Return::kToFunction : Return::kToCaller))
    return;
  CheckWhatIsKept(run, contract.patch_site && !is_to_function);
  if (!is_to_function) return CheckResult(run);
  if (rsp == 8) CheckWayBack(run, StackWord(run, rsp), rsp + 8, Return::kToCaller);
  EnterBody(run, rsp);
}

void LeaveForBody(Run& run, Address body) {
  run.End();
  const int64_t rsp = run.state().shape.rsp;
  const Word top = StackWord(run, rsp);
  const bool returns_into_itself = top == Word::ReturnAddress(Return::kToFunction);
  if (returns_into_itself) {
    run.Fail(Check::kStackPointer, "the body would return into its own start");
  } else if (!CheckWayBack(run, top, rsp + 8, Return::kToCaller)) {
    return;
  }
  CheckWhatIsKept(run, run.contract.patch_site && !returns_into_itself);
  EnterBody(run, rsp, body);
}

}  // namespace trampc::machine
