#include "compiler/diff/prove/call_watcher.h"

#include "compiler/diff/prove/likeness.h"

namespace trampc::prove {
namespace {

constexpr uint32_t kFirstResultName = 1 << 21;  // Past any token of a spec.
constexpr Integer kMostPointeeBytes = 4096;

std::span<const ClaimTerms> ClaimsOf(const Step* offer) {
  return offer != nullptr ? std::span(offer->claims) : std::span<const ClaimTerms>();
}

// What an earlier call left in such a word is no argument.
Bool IsOnlyWritten(const Step* offer, Number offset) {
  std::map<ClaimKind, Bool> names_it;
  for (const ClaimTerms& claim : ClaimsOf(offer)) {
    for (const auto& [when, shape, number] : claim.place.options)
      names_it[claim.statement->action.claim] |=
          claim.when & when & (shape.kind == Kind::kSlot && shape.width == 8 && number == offset);
  }
  return Without(names_it[ClaimKind::kWrites], names_it[ClaimKind::kReads]);
}

// Empty for an argument register, which is compared as such.
std::string NameOfPlace(const Spec& spec, const Value& shape) {
  if (shape.kind == Kind::kSlot) return spec.slots[shape.slot].name;
  if (shape.reg >= kRip ||
      (shape.is_register() && std::ranges::count(kAllArgumentRegisters, shape.reg) > 0))
    return "";
  return (shape.is_register() ? "in " : "at ") + RegisterName(shape.reg);
}

std::optional<Number> StackOffsetIn(Words& words, const Word& leaf) {
  const std::optional<SumTerms> sum =
      leaf.has(Tag::kSymbol) || leaf.has(Tag::kSum) ? words.Split(leaf) : std::nullopt;
  return sum && sum->is_in_stack() ? std::optional(sum->number) : std::nullopt;
}

}  // namespace

CallWatcher::CallWatcher(SpecTerms& before, SpecTerms& after, Words& words, bool only_reach)
    : before_(before), after_(after), words_(words), only_reach_(only_reach) {
  SetRegisters set;
  for (const Step* step : before.code->flat) {
    for (const Variant& variant : step->variants) {
      if (variant.row == nullptr) continue;
      const Bool is_there = step->is_there & variant.when;
      const bool writes = variant.row->writes_first() && !variant.operands.empty() &&
                          variant.operands[0].place.is_register();
      for (const OperandTerms& operand : std::span(variant.operands).subspan(writes ? 1 : 0)) {
        for (const Register id : {operand.place.reg, operand.place.index}) set[id] &= !is_there;
      }
      if (writes) set[variant.operands[0].place.reg] |= is_there;
      const Action action = step->statement->action;
      if (!(action.is_branch() || action.is(isa::Operation::kReturn)) || step->label != kNoIndex)
        continue;
      set_[step] = set;
      for (auto& [id, is_set] : set) is_set &= !(is_there & action.is(isa::Operation::kCall));
    }
  }
}

void CallWatcher::TurnToNewCode(Bool uses_new_inputs) {
  runs_new_code_ = true;
  uses_new_inputs_ = uses_new_inputs;
}

void CallWatcher::BeginBody(TermMachine& machine, const std::optional<SumTerms>& address,
                            const Step& at) {
  if (only_reach_) return;
  runs_new_code_ ? handovers_.CompareBody(machine, address)
                 : handovers_.NoteBody(machine, address, at);
}

void CallWatcher::Deliver(TermMachine& machine, WordId rax, const Step& at) {
  if (only_reach_) return;
  runs_new_code_ ? handovers_.CompareResult(machine, rax)
                 : handovers_.NoteResult(machine, rax, set_[&at][kRax], at);
}

Word CallWatcher::NameResult() {
  const uint32_t index =
      result_names_.try_emplace(next_result_, result_names_.size()).first->second;
  ++get<2>(next_result_);
  return Word::Named(Tag::kToken, kFirstResultName + index);
}

Bool CallWatcher::IsZero(const Word& word) {
  const auto [known, is_new] = is_zero_.try_emplace(word);
  return is_new ? known->second = Bool::Unknown() : known->second;
}

// What the routine reads, though no claim says which value that is. Fields are promised one by one.
std::vector<CallWatcher::Argument> CallWatcher::ReadsOf(TermMachine& machine,
                                                        const SpecTerms& terms, const Step* offer) {
  const Spec& spec = terms.spec;
  std::vector<Argument> reads;
  std::map<std::string, size_t> counts;
  for (const ClaimTerms& claim : ClaimsOf(offer)) {
    const ViewRow* row = claim.statement->view_row ? &spec[claim.statement->view_row] : nullptr;
    const bool is_read = claim.statement->action.is(ClaimKind::kReads);
    const bool has_fields_only = row != nullptr && row->bits != kNoIndex &&
                                 BitsWithNoRow(spec, *row) == 0 &&
                                 !wanted_reads_.contains(row->name);
    if (row != nullptr ? has_fields_only || row->field != kNoIndex : !is_read) continue;
    for (const Option& place : claim.place.options) {
      const std::string name = row != nullptr ? row->name : NameOfPlace(spec, place.shape);
      const Number size = row != nullptr ? 8 : SizeOfPlace(spec, terms.frame, claim, place);
      const Integer most = place.shape.is_register() ? 8 : std::min(size.high(), kMostPointeeBytes);
      for (int at = 0; !name.empty() && at < most; at += 8) {
        const size_t index = counts[name]++;
        if (!is_read && !wanted_reads_.contains(name)) continue;
        wanted_reads_.insert(name);
        const Bool when = claim.when & place.when & (size > at);
        machine.paths().Under(when, [&] {
          reads.push_back({when,
                           machine.Peek(OperandOf(place.shape, place.number + at)),
                           kNoRegister,
                           {},
                           {name, index}});
        });
      }
    }
  }
  return reads;
}

// An address in the frame is the same if the slot that it points into is.
void CallWatcher::AddPointee(TermMachine& machine, const Argument& pointer, const Step* offer,
                             std::vector<Argument>& arguments) {
  const std::optional<Number> rbp =
      StackOffsetIn(words_, words_.Cases(machine.Peek(kRbp))[0].second);
  const std::vector<Bool>& context = machine.paths().context;
  for (const auto& [when, leaf] : words_.Cases(pointer.word)) {
    const std::optional<Number> offset = StackOffsetIn(words_, leaf);
    if (!offset || !solver_.May(pointer.when & when, context)) continue;
    // Of two slots that meet there, the one that it was plainly worked out from.
    const auto slot = std::ranges::find_if(before_.frame.slots, [&](const SlotTerms& it) {
      const Number into = *offset - rbp.value_or(0) - it.offset;
      return into.stride() == 0 && into.low() >= 0 && into.low() < it.size.high();
    });
    const bool is_followed = rbp && words_.Cases(machine.Peek(kRbp)).size() == 1 &&
                             slot != before_.frame.slots.end() &&
                             slot->size.high() <= kMostPointeeBytes;
    if (!is_followed) arguments.push_back({pointer.when & when, words_.opaque, pointer.reg});
    for (int at = 0; is_followed && at < slot->size.high(); at += 8) {
      const Number place = *rbp + slot->offset + at;
      machine.paths().Under(
          Without(pointer.when & when & (slot->size > at), IsOnlyWritten(offer, slot->offset + at)),
          [&] {
            arguments.push_back({.when = machine.paths().looks_under,
                                 .word = machine.PeekStack(place),
                                 .reg = pointer.reg,
                                 .distance = place - *offset,
                                 .may_be_scratch = pointer.may_be_scratch});
          });
    }
  }
}

Bool CallWatcher::IsFilled(TermMachine& machine, Register id) {
  return words_.Test(machine.Peek(id), [&](const Word& leaf) {
    return !leaf.front().is_missing() && leaf.front() != machine::EntryWord(id).front();
  });
}

// At least what compiler/diff/given.cc finds.
std::vector<CallWatcher::Argument> CallWatcher::ArgumentsOf(TermMachine& machine, const Step& call,
                                                            const Step* offer) {
  std::vector<Argument> arguments = ReadsOf(machine, before_, offer);
  const ContractTerms& contract = *before_.contract;
  SetRegisters set = set_[&call];
  SetRegisters is_named;
  SetRegisters is_promised;
  for (const ClaimTerms& claim : ClaimsOf(offer)) {
    const bool holds = claim.statement->action.is(ClaimKind::kHolds);
    // An extern that names an address in the frame says what lies there only if that is a view.
    const bool is_whole_truth =
        holds && std::ranges::all_of(claim.value.options, [&](const Option& it) {
          return it.shape.kind != Kind::kSlotAddress ||
                 std::ranges::count(before_.spec.views, it.shape.slot, &View::base) > 0;
        });
    for (const Option& place : claim.place.options) {
      if (!place.shape.is_register() || !(holds || claim.statement->action.is(ClaimKind::kReads)))
        continue;
      is_named[place.shape.reg] |= claim.when & place.when;
      is_promised[place.shape.reg] |= claim.when & place.when & is_whole_truth;
    }
  }
  Bool has_extern = false;
  Bool sets_any = false;
  SetRegisters is_below_one_set;
  for (size_t i = kAllArgumentRegisters.size(); i-- > 0;) {
    const Register id = kAllArgumentRegisters[i];
    has_extern |= is_named[id];
    sets_any |= set[id];
    if (IsGeneral(id))
      is_below_one_set[id] = set[id] | is_below_one_set[kAllArgumentRegisters[i + 1]];
  }
  const auto add = [&](Register id, Bool when, Bool may_be_scratch = false) {
    const Argument argument{.when = Without(when, is_promised[id]),
                            .word = machine.Peek(id),
                            .reg = id,
                            .may_be_scratch = may_be_scratch};
    if (argument.when.is_false()) return;
    arguments.push_back(argument);
    AddPointee(machine, argument, offer, arguments);
    if (IsGeneral(id)) return;
    const WordId high = machine.Peek(id, 1);
    const Bool has_high_word = words_.Test(high, [](const Word& leaf) {
      return leaf.is(Tag::kEntry) || leaf.is(Tag::kCallerStack) || leaf.is(Tag::kResult);
    });
    arguments.push_back(
        {.when = argument.when & has_high_word, .word = high, .reg = id, .lane = 1});
  };
  Bool has_gap = false;
  for (size_t i = 0; const Register id : kAllArgumentRegisters) {
    Bool carries =
        IsGeneral(id) ? contract.arguments.general > i++ : contract.arguments.vector > NumberOf(id);
    for (const Option& passed : contract.passes) carries |= passed.when & (passed.shape.reg == id);
    const Bool is_sure = set[id] | is_named[id] |
                         Without(is_below_one_set[id] | Without(carries, sets_any), has_extern);
    const Bool is_given =
        is_sure | (IsGeneral(id) ? Without(IsFilled(machine, id), has_gap) : false);
    has_gap |= !is_given;
    add(id, is_given, Without(id != kRdi, is_sure));
  }
  add(kR10, set[kR10]);
  add(kRax, set[kRax] & words_.Test(machine.Peek(kRax), [&](const Word& leaf) {
    const std::optional<SumTerms> sum = words_.Split(leaf);
    return sum && sum->is_number() ? Between(sum->number, 0, kVectorArgumentRegisters) : false;
  }));
  // There may be more on the stack, which is not followed.
  const Bool may_push = Without(set[kR9], is_named[kR9]);
  if (!may_push.is_false() && machine.PeekStack(machine.Rsp()) != words_.unwritten)
    arguments.push_back({may_push, words_.opaque, kRdi});
  return arguments;
}

Bool CallWatcher::Gives(TermMachine& machine, const Argument& argument,
                        const std::vector<Argument>& reads) {
  WordId now = words_.unwritten;
  if (argument.reg == kNoRegister) {
    if (const auto read = std::ranges::find(reads, argument.read, &Argument::read);
        read != reads.end())
      now = read->word;
  } else if (!argument.distance) {
    now = machine.Peek(argument.reg, argument.lane);
  } else {
    for (const auto& one : words_.Cases(machine.Peek(argument.reg))) {
      const std::optional<Number> offset = StackOffsetIn(words_, one.second);
      if (offset)
        machine.paths().Under(argument.when & one.first, [&] {
          now = words_.Choose(one.first, machine.PeekStack(*offset + *argument.distance), now);
        });
    }
  }
  const auto is_pointer = [&](const Word& leaf) { return StackOffsetIn(words_, leaf).has_value(); };
  return words_.Test(argument.word, [&](const Word& was) -> Bool {
    if (is_pointer(was))
      return argument.reg != kNoRegister && !argument.distance ? words_.Test(now, is_pointer)
                                                               : false;
    int bytes = 8;
    while (bytes > 0 && was[bytes - 1].is_missing()) --bytes;
    if (!std::all_of(was.begin(), was.begin() + bytes,
                     [](Byte byte) { return byte.has_identity(); }))
      return false;
    return bytes == 0 || now == argument.word ? true : words_.Matches(now, words_.Leaf(was), bytes);
  });
}

void CallWatcher::BeginCall(TermMachine& machine, const SumTerms& address, const Step& call,
                            const Step* offer) {
  PathState& path = machine.paths().now;
  const RoutineKey key(address.base, address.number.id());
  Calls& calls = calls_[key];
  next_result_ = {key, runs_new_code_ ? calls.seen_anew++ : calls.old.size(), 0};
  Number& taken = calls.taken[runs_new_code_ ? 1 : 0];
  const Number earlier = std::exchange(taken, Counter(taken + Number::Of(path.is_taken)));
  if (!runs_new_code_) {
    calls.old.push_back(
        {&call, offer, path.is_taken, path.is_possible, path[Duty::kPastBody], earlier,
         only_reach_ ? std::vector<Argument>() : ArgumentsOf(machine, call, offer)});
    return;
  }
  const std::vector<Argument> reads = ReadsOf(machine, after_, offer);
  for (Call& was : calls.old) {
    const Bool keeps_promises = KeepsPromises(before_, was.offer, after_, offer, uses_new_inputs_);
    was.is_promised |= path.is_possible & keeps_promises;
    Bool is_alike = Without(path.is_taken & keeps_promises & Equal(was.earlier, earlier),
                            was.follows_body ^ path[Duty::kPastBody]);
    for (const Argument& argument : was.arguments) {
      if (is_alike.is_false()) break;
      const Bool is_dropped =
          argument.may_be_scratch.is_false()
              ? false
              : Without(argument.may_be_scratch, IsFilled(machine, argument.reg));
      is_alike &= Gives(machine, argument, reads) | is_dropped | !argument.when;
    }
    was.is_matched |= is_alike;
  }
}

std::vector<Alarm> CallWatcher::Shortfalls() const {
  std::map<const Statement*, Alarm> by_line;
  for (const auto& [key, calls] : calls_) {
    for (const Call& was : calls.old) {
      Alarm& alarm =
          by_line.try_emplace(was.step->statement, Alarm{was.step->statement->span}).first->second;
      // A call that is made more often may be one that a result no longer decides.
      alarm.whens.push_back(only_reach_ ? Without(was.is_possible, was.is_promised)
                                        : If(was.is_taken, !was.is_matched,
                                             was.is_possible & (calls.taken[1] > calls.taken[0])));
    }
  }
  std::vector<Alarm> alarms = handovers_.Shortfalls();
  for (auto& [statement, alarm] : by_line) alarms.push_back(std::move(alarm));
  return alarms;
}

}  // namespace trampc::prove
