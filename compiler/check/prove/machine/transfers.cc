// Jumps, calls and returns on terms.
#include "compiler/check/prove/machine/term_machine.h"
#include "compiler/machine/limits.h"

namespace trampc::prove {

using machine::Return;
using RoutineKind = machine::Routine::Kind;

void TermMachine::JumpIf(const Step& step, const Variant& variant) {
  const isa::Condition& condition = variant.row->condition;
  const WordId flags = paths_.Get(cell::kFlags);
  const auto test = [&](const auto& holds) {
    return words_.Test(flags, [&](const Word& leaf) { return holds(rules_.FlagsIn(leaf)); });
  };
  Raise(Check::kSpoiled,
        test([&](const machine::Flags& it) { return (it.spoiled & condition.reads()) != 0; }));
  const auto may_go = [&](bool holds) {
    return test(
        [&](const machine::Flags& it) { return step_.FlagsIf(it, condition, holds).has_value(); });
  };
  const auto learn = [&](bool holds) {
    const auto after = [&](const machine::Flags& it) {
      return step_.FlagsIf(it, condition, holds).value_or(it);
    };
    const auto learns = [&](bool is_zero) {
      const auto where = [&](bool does_learn) {
        return test([&](const machine::Flags& it) {
          const std::optional<machine::Flags> known = step_.FlagsIf(it, condition, holds);
          return known && does_learn == ((condition.reads() & known->known & isa::kZero) != 0 &&
                                         known->is_clear(isa::kZero) != is_zero);
        });
      };
      // Flags with which the jump does not go this way may count for either.
      return where(false).is_false() ? true : where(true);
    };
    paths_.At(cell::kFlags) = words_.Map(flags, [&](const Word& leaf) {
      return words_.Leaf(rules_.WordOf(after(rules_.FlagsIn(leaf))));
    });
    LearnOfTested(learns(true), learns(false));
  };
  const Bool may_jump = may_go(true);
  const Bool may_stay = may_go(false);
  paths_.now[Duty::kVagueWay] |= may_jump & may_stay & paths_.now[Duty::kVagueFlags];
  paths_.Split(
      may_jump & (ChooseWay(condition) | !may_stay), may_jump, may_stay,
      [&] {
        learn(true);
        Transfer(step, variant, false);
      },
      [&] { learn(false); });
}

// Whether a jump that the flags leave open is taken. Runs that are compared must agree on it.
Bool TermMachine::ChooseWay(const isa::Condition& condition) {
  const Bool either = Bool::Unknown();
  if (watcher_ == nullptr || condition.reads() != isa::kZero) return either;
  const auto lasts = [](Byte byte) {
    return byte.has_identity() && byte.tag() != Tag::kSum && byte.tag() != Tag::kSignOf &&
           byte.tag() != Tag::kShared;
  };
  return words_.Test(paths_.Get(cell::kTested), [&](const Word& leaf) {
    const auto latest = paths_.now.duties.find({Duty::kReturnedZero, leaf.front().bits()});
    const auto is_renamed = [&](Byte byte) {
      return paths_.now.duties.contains({Duty::kReturnedZero, byte.Part(0).bits()});
    };
    if (leaf.is_whole() && latest != paths_.now.duties.end())
      return latest->second ^ condition.is_negated;
    if (!std::ranges::all_of(leaf, lasts) || std::ranges::any_of(leaf, is_renamed)) return either;
    return watcher_->IsZero(leaf) ^ condition.is_negated;
  });
}

void TermMachine::LearnOfTested(Bool is_zero, Bool is_not_zero) {
  PathState& now = paths_.now;
  const WordId tested = paths_.Get(cell::kTested);
  const Bool is_unnamed = words_.Test(tested, [](const Word& leaf) {
    return std::ranges::none_of(
        leaf, [](Byte byte) { return byte.has_identity() && byte.tag() != Tag::kNumber; });
  });
  for (const auto& [when, leaf] : words_.Cases(paths_.Get(cell::kTestedRegister))) {
    if (const uint64_t id = leaf.bits().value; id != kNoRegister)
      paths_.At(id) = words_.Choose(when & is_zero & is_unnamed, words_.zero, paths_.At(id));
  }
  const Bool is_gate = words_.Test(
      tested,
      [&](const Word& leaf) {
        return leaf.is(Tag::kToken) ? Is(paths_.Get(cell::kGate), leaf) : false;
      },
      machine::BitOf(Tag::kToken));
  for (size_t callee = 0; callee < spec_.callees.size(); ++callee) {
    const Bool is_settled = is_gate & now.Of(Duty::kGated, callee);
    now.Of(Duty::kOwed, callee) &= !(is_settled & is_zero);
    now.Of(Duty::kForbidden, callee) &= !(is_settled & is_not_zero);
    now.Of(Duty::kGated, callee) &= !(is_gate & (is_zero | is_not_zero));
  }
  const Bool is_verdict = Is(tested, Word::Named(Tag::kVerdict));
  const WordId settled = words_.Choose(is_not_zero, Named(Tag::kOverride), words_.zero);
  const Bool settles = is_verdict & (is_zero | is_not_zero);
  if (settles.is_false()) return;
  for (WordId& word : now.cells) {
    const auto replace = [&](const Word& leaf) {
      return leaf.is(Tag::kVerdict) ? settled : words_.Leaf(leaf);
    };
    const bool may_stay =
        !Without(Is(words_.Restrict(word, paths_.context), Word::Named(Tag::kVerdict)), settles)
             .is_false();
    word = words_.Choose(settles | !may_stay,
                         words_.Map(word, replace, machine::BitOf(Tag::kVerdict)), word);
  }
  now[Duty::kUntestedVerdict] &= !settles;
  now[Duty::kOverridden] |= Without(is_verdict & is_not_zero, now[Duty::kPastBody]);
}

void TermMachine::Transfer(const Step& step, const Variant& variant, bool calls) {
  if (step.label != kNoIndex) {
    if (calls) return Doubt("a call within the code");
    paths_.Meet(paths_.now, waiting_[step.label]);
    return paths_.End();
  }
  const OperandTerms& operand = variant.operands[0];
  if (operand.place.kind == isa::Operand::Kind::kTarget) {
    const uint32_t symbol = operand.place.symbol;
    const auto is_origin = [&](const Option& origin) { return origin.shape.symbol == symbol; };
    if (std::ranges::any_of(code_.encoding.origin.options, is_origin) ||
        step.operands[0].options[0].shape.kind != Kind::kWord)
      Doubt("the distance to this address");
    if (step.statement->action.form == Form::kVia) Doubt("a return through a routine");
    return GoToRoutine(
        step, {symbol == 0 ? Byte::Number(0) : Byte(Tag::kSymbol, symbol), operand.number}, calls);
  }
  const WordId target = Load(operand);
  Bool is_garbage = false;
  for (const auto& [when, leaf] : words_.Cases(target)) {
    const std::optional<SumTerms> sum = words_.Split(leaf);
    if (!May(when)) continue;
    if (sum && sum->base.tag() == Tag::kSymbol) {
      paths_.When(when, [&] { GoToAddress(step, *sum, calls); });
    } else if (calls && leaf == Word::ReturnAddress(Return::kToFunction)) {
      paths_.When(when, [&] { CallRoutine({RoutineKind::kBody}, 0); });
    } else if (!calls && leaf.is(Tag::kReturnAddress)) {
      Raise(Check::kPairing, when);
      paths_.When(when, [&] { LeaveByReturn(target, 0); });
    } else {
      const bool is_explained = (sum && sum->is_number()) ||
                                leaf == Word::Filled(Byte(Tag::kForeign)) ||
                                leaf.is(Tag::kReturnAddress);
      Doubt("where this goes", when & (!calls || is_explained));
      is_garbage |= when;
    }
  }
  Raise(Check::kCallee, is_garbage);
  if (calls) paths_.When(is_garbage, [&] { CallRoutine({}, 0); });
  if (!calls) paths_.End();
}

// The routine is as the nearest instruction before this that names its address says.
void TermMachine::GoToAddress(const Step& step, const SumTerms& address, bool calls) {
  for (const Option& origin : code_.encoding.origin.options)
    Doubt("a way into the code itself", origin.when & (origin.shape.symbol == address.base.name()));
  const std::vector<const Step*>& namings = namings_[address.base.name()];
  Bool is_open = true;
  for (auto naming = namings.rbegin(); naming != namings.rend() && May(is_open); ++naming) {
    Bool names_it = false;
    for (const Term& operand : (*naming)->operands) {
      for (const Option& option : operand.options) {
        if (option.shape.symbol == address.base.name() &&
            (option.shape.kind == Kind::kWord || option.shape.kind == Kind::kMemory))
          names_it |= option.when & Equal(option.number, address.number);
      }
    }
    names_it &= (*naming)->is_there;
    if (May(is_open & names_it))
      paths_.When(is_open & names_it, [&] { GoToRoutine(**naming, address, calls); });
    is_open = Without(is_open, names_it);
  }
  span_ = step.statement->span;
  Doubt("where this goes", is_open);
}

void TermMachine::GoToRoutine(const Step& naming, const SumTerms& address, bool calls) {
  const Statement& statement = *naming.statement;
  Routine routine;
  if (statement.is_offer()) {
    routine = {spec_[statement.callee].is_original() ? RoutineKind::kBody : RoutineKind::kClaimed,
               &naming};
    const bool is_moved =
        spec_.exprs[statement.operands()[statement.callee_operand]].op == Op::kDisplace;
    if (is_moved && routine.kind == RoutineKind::kClaimed) Doubt("an offset from a routine");
  }
  routine.address = address;
  if (!address.is_number()) {
    const Unknowns& unknowns = evaluator_.unknowns;
    if (!statement.is_offer() &&
        unknowns.FieldAt(unknowns.PathOf(address.base.name()))->domain.callee)
      Doubt("a routine under another name");
    reached[address.base.name()] |= Without(paths_.now.is_possible, paths_.now[Duty::kVagueWay]) &
                                    Between(address.number, 0, machine::kFarthestEntry - 1);
  }
  if (calls && routine.kind == RoutineKind::kBody)
    return ForEachRsp([&] { CallRoutine(routine, 0); });
  if (calls) return CallRoutine(routine, 0);

  const auto leave_for_body = [&] {
    const WordId top = stack_.Read(Rsp(), 8);
    const Bool returns_into_itself = Is(top, Word::ReturnAddress(Return::kToFunction));
    CheckWayBack(top, Rsp() + 8, Return::kToCaller);
    CheckWhatIsKept(Without(contract_.patch_site, returns_into_itself));
    EnterBody(Rsp() + 8, address);
  };
  if (routine.kind == RoutineKind::kBody) {
    CheckCalleeIsDue(statement.callee);
    leave_for_body();
    return paths_.End();
  }
  // From a patch site, a routine that the trampoline jumps to returns into the body.
  const Bool is_tail_call =
      (!(contract_.has_body & paths_.now.is_before_body())) |
      (contract_.patch_site & Equal(Rsp(), 0) & (routine.kind != RoutineKind::kPlain));
  Doubt("a jump to what is not known to be the body", !is_tail_call);
  const WordId top = stack_.Read(Rsp(), 8);
  CallRoutine(routine, 8);
  LeaveByReturn(top, 8);
}

void TermMachine::Return(Number dropped) {
  const WordId address = stack_.Read(Rsp(), 8);
  Doubt("a return to an address that the code pushed", words_.Test(address, [&](const Word& leaf) {
    const std::optional<SumTerms> sum = words_.Split(leaf);
    return sum && (sum->is_number() || sum->base.tag() == Tag::kSymbol);
  }));
  LeaveByReturn(address, dropped + 8);
}

void TermMachine::LeaveByReturn(WordId address, Number dropped) {
  const Number rsp = Rsp() + dropped;
  // Any other address is taken for the one that is due.
  const Bool is_to_function = Is(address, Word::ReturnAddress(Return::kToFunction)) |
                              Without(contract_.patch_site & (!Equal(rsp, contract_.return_bytes)) &
                                          paths_.now.is_before_body(),
                                      Is(address, Word::ReturnAddress(Return::kToCaller)));
  CheckWhatIsKept(Without(contract_.patch_site, is_to_function));
  if (May(is_to_function)) {
    paths_.Under(is_to_function, [&] {
      CheckWayBack(address, rsp, Return::kToFunction);
      paths_.Under(Equal(rsp, 8), [&] { CheckWayBack(stack_.Read(8, 8), 16, Return::kToCaller); });
      EnterBody(rsp + 8, std::nullopt);
    });
  }
  paths_.Under(!is_to_function, [&] {
    CheckWayBack(address, rsp, Return::kToCaller);
    if (watcher_ != nullptr) watcher_->Deliver(*this, Peek(kRax), *step_at_hand_);
    CheckResult();
  });
  paths_.End();
}

void TermMachine::EnterBody(Number stack_arguments, const std::optional<SumTerms>& address) {
  if (watcher_ != nullptr) {
    watcher_->BeginBody(*this, address, *step_at_hand_);
    watcher_->Deliver(*this, Named(Tag::kResult), *step_at_hand_);
  }
  CheckArguments(stack_arguments);
}

void TermMachine::CheckWayBack(WordId address, Number rsp, machine::Return to) {
  const Bool is_right = Equal(rsp, to == Return::kToCaller ? contract_.return_bytes : 8) &
                        Is(address, Word::ReturnAddress(to));
  Raise(Check::kStackPointer, (!is_right) | paths_.now[Duty::kOvershoot]);
}

void TermMachine::CheckWhatIsKept(Bool skips_patch_site) {
  for (const Register id : kCalleeSavedRegisters)
    ExpectUnchanged(Check::kCalleeSaved, true, {id, 8});
  for (size_t callee = 0; callee < spec_.callees.size(); ++callee)
    Raise(Check::kCallee, paths_.now.Of(Duty::kOwed, callee));
  Raise(Check::kPairing, skips_patch_site);
}

}  // namespace trampc::prove
