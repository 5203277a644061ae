// Is each routine called when another's claims say, and at no other time? What do they leave
// behind?
#include <fmt/format.h>

#include <bit>

#include "compiler/machine/operands.h"
#include "compiler/machine/questions/questions.h"

namespace trampc::machine {
namespace {

// What a routine returns if it `gates` another but gives its result no name.
constexpr Byte kUnnamedToken(Tag::kToken, Byte::kNames - 1);

uint64_t BitOf(CalleeId callee) { return uint64_t{1} << static_cast<int>(callee); }

void FailCallee(Run& run, uint64_t callees, std::string_view what) {
  run.Fail(Check::kCallee, [&] {
    const Callee& callee = run.contract.callees[std::countr_zero(callees)];
    return Explanation{fmt::format("on some path `{}` {}", callee.name, what),
                       {{callee.span, "it is declared here"}}};
  });
}

void ReturnAnew(Run& run, Byte name) {
  State& state = run.state();
  state.Forget(name, run.sums);
  if (state.duties.gate == name) state.duties.gated = 0;
  state.SetGeneral(kRax, Word::Named(name));
}

void RequireUnsettledResult(Run& run) {
  const Duties& duties = run.state().duties;
  if (!duties.has_untested_verdict && duties.progress == Duties::kBeforeBody) return;
  run.Fail(Check::kResult,
           "this hook runs even if an earlier verdict, or the body, has settled the result");
}

void ApplyReturn(Run& run, const Named& value) {
  Duties& duties = run.state().duties;
  switch (value.kind) {
    case Named::Kind::kAddress:
      return run.state().SetGeneral(kRax, run.sums.Make(Address{value.symbol, value.number}));
    case Named::Kind::kToken: return ReturnAnew(run, Byte(Tag::kToken, value.number));
    case Named::Kind::kVerdict:
      RequireUnsettledResult(run);
      duties.has_untested_verdict = true;
      return ReturnAnew(run, Byte(Tag::kVerdict));
    case Named::Kind::kResult:
      duties.has_untested_verdict = false;
      run.state().ForgetAll(Tag::kResult, run.sums);
      return run.state().SetGeneral(kRax, Word::Named(Tag::kResult));
    case Named::Kind::kFrameAddress:
    case Named::Kind::kAtEntry:
    case Named::Kind::kEnd:
    case Named::Kind::kArgument: throw std::logic_error("no routine returns that");
  }
}

void Owe(Run& run, CalleeId callee) {
  Duties& duties = run.state().duties;
  if ((duties.owed & BitOf(callee)) != 0)
    FailCallee(run, BitOf(callee), "has not been called since the last time that this was");
  duties.owed |= BitOf(callee);
  duties.forbidden &= ~BitOf(callee);
}

// Until the result is tested, the callee is both owed and forbidden.
void Gate(Run& run, CalleeId callee) {
  Owe(run, callee);
  if (!run.state().generals[kRax].is(Tag::kToken)) ReturnAnew(run, kUnnamedToken);
  Duties& duties = run.state().duties;
  const Byte result = run.state().generals[kRax].front();
  duties.forbidden |= BitOf(callee);
  duties.gated = (duties.gate == result ? duties.gated : 0) | BitOf(callee);
  duties.gate = result;
}

// The routine has replaced the call of the body, with a result of any size.
void GiveResult(Run& run, std::span<Byte> bytes) {
  State& state = run.state();
  RequireUnsettledResult(run);
  state.ForgetAll(Tag::kResult, run.sums);
  for (size_t i = 0; i < bytes.size(); ++i) bytes[i] = Byte(Tag::kResult, i / 8, i % 8);
  state.duties.progress = Duties::kOverridden;
}

void Overwrite(Run& run, const Claim& claim) {
  const Place& place = claim.place;
  if (place.is_register() && !IsGeneral(place.reg) && !IsVector(place.reg) && !IsMask(place.reg))
    return;
  std::vector bytes(place.width, Byte(Tag::kForeign));
  if (claim.has_value && claim.value.kind == Named::Kind::kResult) {
    GiveResult(run, bytes);
  } else if (claim.has_value) {
    const Word value = WordOf(run, claim.value);
    if (claim.value.kind == Named::Kind::kToken) run.state().Forget(value.front(), run.sums);
    std::copy_n(value.begin(), std::min(value.size(), bytes.size()), bytes.begin());
  }
  StoreBytes(run, place, bytes);
}

void HandToOwners(Run& run) {
  State& state = run.state();
  for (const auto& [owner, offset] : run.workspace.owned_now) {
    // A copy is of what the owner left before.
    if (state.duties.has_seen(owner)) {
      state.Forget(owner, run.sums);
    } else {
      std::vector<Byte>& seen = state.duties.owners_seen;
      seen.insert(std::ranges::lower_bound(seen, owner), owner);
    }
    if (offset >= state.shape.rsp && offset < 8 * Stack::kMostWords - 8)
      state.stack.Write(offset, Word::Named(owner));
  }
  run.workspace.owned_now.clear();
}

}  // namespace

void CheckCalleeIsDue(Run& run, CalleeId callee) {
  if (callee == CalleeId::kNone) return;
  const uint64_t bit = BitOf(callee);
  Duties& duties = run.state().duties;
  if ((duties.forbidden & bit) != 0)
    FailCallee(run, bit, "is called though no earlier call `owes` or `gates` it");
  duties.forbidden |= duties.owed & bit;
  duties.owed &= ~bit;
}

void ApplyClaim(Run& run, const Routine& routine, const Claim& claim) {
  switch (claim.kind) {
    case Claim::Kind::kHolds:
    case Claim::Kind::kReads: return;
    case Claim::Kind::kOwns: return HandToOwners(run);
    case Claim::Kind::kWrites: return Overwrite(run, claim);
    case Claim::Kind::kEdits: return ApplyEdit(run, routine, claim);
    case Claim::Kind::kAborts: run.observer.Leave(run.state()); return run.End();
    case Claim::Kind::kReturns: return ApplyReturn(run, claim.value);
    case Claim::Kind::kGates: return Gate(run, claim.callee);
    case Claim::Kind::kOwes: return Owe(run, claim.callee);
  }
}

void CheckNothingIsOwed(Run& run) {
  const uint64_t owed = run.state().duties.owed;
  if (owed != 0) FailCallee(run, owed, "has not been called by the time the trampoline ends");
}

}  // namespace trampc::machine
