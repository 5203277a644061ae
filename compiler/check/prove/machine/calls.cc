// What a routine must get, and what it leaves behind, on terms.
#include "compiler/check/prove/machine/term_machine.h"

namespace trampc::prove {

void TermMachine::CallRoutine(const Routine& routine, int64_t pushed) {
  const bool is_body = routine.kind == machine::Routine::Kind::kBody;
  const Number rsp = Rsp() + pushed;
  const Span call = span_;
  const auto for_each_claim = [&](const auto& visit) {
    for (size_t i = 0; routine.offer != nullptr && i < routine.offer->claims.size(); ++i) {
      const ClaimTerms& claim = routine.offer->claims[i];
      span_ = claim.statement->span;
      get<1>(alarms_.subject) =
          claim.statement->view_row ? std::string_view(spec_[claim.statement->view_row].name) : "";
      if (claim.place.options.empty()) visit(claim, Option{true});
      for (const Option& place : claim.place.options) visit(claim, place);
    }
    span_ = call;
    get<1>(alarms_.subject) = "";
  };
  const auto apply_claims = [&](bool of_memory) {
    for_each_claim([&](const ClaimTerms& claim, const Option& place) {
      const Action action = claim.statement->action;
      if (place.shape.is_memory() != of_memory || action.is(ClaimKind::kHolds) ||
          action.is(ClaimKind::kReads) || action.is(ClaimKind::kOwns))
        return;
      paths_.When(claim.when & place.when, [&] { ApplyClaim(claim, place); });
    });
  };
  const bool is_watched = watcher_ != nullptr && !is_body && routine.address;
  if (is_watched) {
    watcher_->BeginCall(*this, *routine.address, *step_at_hand_, routine.offer);
    get<0>(alarms_.subject) = routine.address->base.bits();
  }
  const WordId returned = is_watched ? words_.Leaf(watcher_->NameResult()) : words_.foreign;
  if (is_body) {
    if (watcher_ != nullptr) watcher_->BeginBody(*this, routine.address, *step_at_hand_);
    Doubt("the unnamed arguments that the caller put on the stack",
          contract_.is_variadic &
              Equal(contract_.passed_stack_words, contract_.arguments.stack_words) &
              !Equal(rsp, contract_.return_bytes));
  }
  for_each_claim([&](const ClaimTerms& claim, const Option& place) {
    paths_.Under(claim.when & place.when, [&] { CheckClaim(claim, place); });
  });
  CheckAlignment(Check::kStackAlignment, rsp,
                 is_body ? contract_.body_alignment : contract_.call_alignment);
  Raise(Check::kCallee, !Is(paths_.Get(cell::kX87Depth), Word::Constant(0)));
  paths_.At(cell::kX87Depth) = words_.zero;
  is_body ? CheckArguments(rsp) : ExpectModes(Check::kCallee, 0);
  if (routine.offer != nullptr) CheckCalleeIsDue(routine.offer->statement->callee);

  for (const auto& [when, index, owner] : std::exchange(owned_now_, {})) {
    for (const size_t either : {index, owners_seen_[owner]})
      paths_.At(either) = words_.Choose(when, words_.Leaf(Word::Named(words_.sums.Owned(owner))),
                                        paths_.At(either));
  }
  // The memory that the routine writes is found through the registers that it was given.
  apply_claims(true);
  SpoilScratch(routine);
  paths_.At(kRax) = returned;
  if (is_body) RunBody(rsp);
  apply_claims(false);
  alarms_.subject = {};
}

void TermMachine::CheckCalleeIsDue(CalleeId callee) {
  Bool& is_forbidden = paths_.now.Of(Duty::kForbidden, callee.index);
  Raise(Check::kCallee, is_forbidden);
  is_forbidden |= std::exchange(paths_.now.Of(Duty::kOwed, callee.index), false);
}

void TermMachine::SpoilScratch(const Routine& routine) {
  for (const Register id : kScratchRegisters) paths_.At(id) = words_.spoiled;
  std::fill(&paths_.At(cell::Of(kXmm0)), &paths_.At(cell::Of(kSt0)), words_.spoiled);
  SpoilStatusFlags(isa::kDirection);
  stack_.Drop(Rsp());
  for (size_t i = 0; i < contract_.shares.size(); ++i) {
    // A routine that only says where the word is leaves it alone.
    const Option& share = contract_.shares[i];
    const machine::Place place = OperandOf(share.shape, {}).place;
    Bool is_located = false;
    for (size_t k = 0; routine.offer != nullptr && k < routine.offer->claims.size(); ++k) {
      const ClaimTerms& claim = routine.offer->claims[k];
      if (!claim.statement->action.is(ClaimKind::kReturns) || place.reg != kNoRegister ||
          place.segment != Segment::kNone)
        continue;
      for (const auto& [when, shape, number] : claim.place.options)
        is_located |= claim.when & when & Equal(number, share.number) &
                      (shape.kind == Kind::kWord && shape.symbol == place.symbol);
    }
    paths_.At(cell::kFixed + i) =
        words_.Choose(is_located, paths_.At(cell::kFixed + i), words_.spoiled);
  }
}

void TermMachine::RunBody(Number stack_arguments) {
  for (const Tag stale : {Tag::kVerdict, Tag::kOverride, Tag::kResult, Tag::kShared}) Forget(stale);
  for (size_t i = 0; i < contract_.shares.size(); ++i)
    paths_.At(cell::kFixed + i) = Named(Tag::kShared, i);
  // A callee may use its stack arguments as scratch.
  const auto spoil = [&](const Word& leaf) {
    return leaf.front().tag() == Tag::kCallerStack ? words_.spoiled : words_.Leaf(leaf);
  };
  for (const WordTerms& word : contract_.arguments.words) {
    const Bool on_stack = Without(word.is_present, word.in_register);
    if (!May(on_stack)) continue;
    Doubt("stack arguments that are not aligned to 8",
          on_stack & (Misalignment(stack_arguments, 8) > 0));
    paths_.When(on_stack, [&] {
      for (const StackCells::Hit& hit : stack_.Locate(stack_arguments + 8 * word.stack)) {
        const WordId old = paths_.At(hit.cell);
        paths_.At(hit.cell) =
            words_.Choose(hit.when, words_.Map(old, spoil, machine::BitOf(Tag::kCallerStack)), old);
      }
    });
  }
  ReceiveResult();
  paths_.now[Duty::kPastBody] = true;
  paths_.now[Duty::kOverridden] = paths_.now[Duty::kUntestedVerdict] = false;
}

// The name is about to mean something new, so every copy of the old is unnamed.
void TermMachine::Forget(Tag tag, std::optional<uint32_t> name) {
  const auto is_stale = [&](Byte byte) {
    if (byte.tag() == Tag::kSum || byte.tag() == Tag::kSignOf)
      byte = words_.sums.SourceOf(byte).base;
    return byte.tag() == tag && name.value_or(byte.name()) == byte.name();
  };
  const auto forget = [&](Word leaf) {
    for (Byte& byte : leaf) byte = is_stale(byte) ? byte.Replaced(Byte(Tag::kForeign)) : byte;
    return words_.Leaf(leaf);
  };
  const uint32_t tags =
      machine::BitOf(tag) |
      (words_.sums.has_base(tag) ? machine::BitOf(Tag::kSum) | machine::BitOf(Tag::kSignOf) : 0);
  for (WordId& word : paths_.now.cells) {
    if (words_.Has(word, tags)) word = words_.Map(word, forget, tags);
  }
}

void TermMachine::ReturnAnew(Tag tag, uint32_t name) {
  const Bool was_gate = Is(paths_.Get(cell::kGate), Word::Named(tag, name));
  for (size_t callee = 0; callee < spec_.callees.size(); ++callee)
    paths_.now.Of(Duty::kGated, callee) &= !was_gate;
  Forget(tag, name);
  if (watcher_ != nullptr) {
    paths_.now.Of(Duty::kReturnedZero, Byte(tag, name).bits()) =
        words_.Test(Peek(kRax), [&](const Word& leaf) {
          return leaf.is_whole() ? watcher_->IsZero(leaf) : Bool::Unknown();
        });
  }
  paths_.At(kRax) = Named(tag, name);
}

void TermMachine::Overwrite(const ClaimTerms& claim, const Option& place) {
  const ExprId value = claim.statement->b;
  const Kind left = value != kNoExpr ? spec_.exprs[value].type.kind : Kind::kNone;
  if (left == Kind::kResult) {
    Raise(Check::kResult, paths_.now[Duty::kUntestedVerdict] | !paths_.now.is_before_body());
    Forget(Tag::kResult);
    paths_.now[Duty::kOverridden] = true;
  }
  uint32_t index = 0;
  ForEachWordOf(claim, place, [&](const OperandTerms& word) {
    if (!word.place.is_memory() && !IsGeneral(word.place.reg))
      return Doubt("a routine that writes this register");
    if (left == Kind::kResult && index < machine::kWidestPlace / 8) {
      Store(word, Named(Tag::kResult, index));
    } else if (left == Kind::kInt && index == 0) {
      Store(word, words_.Of({.number = claim.value.number()}));
    } else {
      Store(word, watcher_ != nullptr ? words_.Leaf(watcher_->NameResult()) : words_.foreign);
    }
    ++index;
  });
}

void TermMachine::ApplyClaim(const ClaimTerms& claim, const Option& place) {
  const Action action = claim.statement->action;
  const Value& shape = place.shape;
  if (action.is(ClaimKind::kWrites)) return Overwrite(claim, place);
  if (action.is(ClaimKind::kEdits)) return ApplyEdit(place);
  if (action.is(ClaimKind::kReturns)) {
    if (shape.kind == Kind::kToken) return ReturnAnew(Tag::kToken, place.number.low());
    if (shape.kind == Kind::kWord) {
      paths_.At(kRax) = words_.Leaf(words_.Name(
          {shape.symbol == 0 ? Byte::Number(0) : Byte(Tag::kSymbol, shape.symbol), place.number}));
      return;
    }
    const bool is_verdict = shape.kind == Kind::kVerdict;
    if (is_verdict)
      Raise(Check::kResult, paths_.now[Duty::kUntestedVerdict] | !paths_.now.is_before_body());
    paths_.now[Duty::kUntestedVerdict] = is_verdict;
    if (!is_verdict) Forget(Tag::kResult);
    return ReturnAnew(is_verdict ? Tag::kVerdict : Tag::kResult);
  }
  const uint32_t callee = claim.statement->callee.index;
  Raise(Check::kCallee, std::exchange(paths_.now.Of(Duty::kOwed, callee), true));
  paths_.now.Of(Duty::kForbidden, callee) = action.is(ClaimKind::kGates);
  if (!action.is(ClaimKind::kGates)) return;
  // Until the result is tested, the callee is both owed and forbidden.
  const Bool is_named =
      words_.Test(paths_.Get(kRax), [](const Word& leaf) { return leaf.is(Tag::kToken); });
  paths_.When(!is_named, [&] { ReturnAnew(Tag::kToken, Byte::kNames - 1); });
  const Bool is_same_gate = words_.Matches(paths_.Get(cell::kGate), paths_.Get(kRax), 8);
  for (size_t other = 0; other < spec_.callees.size(); ++other)
    paths_.now.Of(Duty::kGated, other) &= is_same_gate;
  paths_.now.Of(Duty::kGated, callee) = true;
  paths_.At(cell::kGate) = paths_.Get(kRax);
}

}  // namespace trampc::prove
