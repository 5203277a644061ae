// Does a routine find what its claims and its views say? On terms.
#include "compiler/check/prove/machine/term_machine.h"
#include "compiler/check/prove/terms/division.h"

namespace trampc::prove {

void TermMachine::ForEachWordOf(const ClaimTerms& claim, const Option& place,
                                const std::function<void(const OperandTerms&)>& visit) {
  constexpr Integer kMostBytes = 4096;
  OperandTerms word = OperandOf(place.shape, place.number);
  const Number size = SizeOfPlace(spec_, frame_, claim, place);
  if (size.high() <= 8 || !word.place.is_memory()) return visit(word);
  const Integer most = std::min(solver_.Most(size, paths_.context), kMostBytes);
  Doubt("so large a slot", AtLeast(size, most + 1) | (Modulo(size, 8) > 0));
  for (int at = 0; at < most; at += 8)
    paths_.When(size > at, [&] { visit({word.place, word.number + at}); });
}

void TermMachine::CheckClaim(const ClaimTerms& claim, const Option& place) {
  const Statement& statement = *claim.statement;
  const OperandTerms operand = OperandOf(place.shape, place.number);
  if (statement.action.is(ClaimKind::kReads) && !statement.view_row) {
    return ForEachWordOf(claim, place, [&](const OperandTerms& word) {
      Judge(claim, word);
      if (word.place.width > 8) Doubt("a routine that reads this register");
      // A slot of several words is read as an instruction would.
      if (word.number != operand.number) Load(word);
    });
  }
  if (!statement.action.is(ClaimKind::kHolds) && !statement.action.is(ClaimKind::kOwns) &&
      !statement.action.is(ClaimKind::kReads))
    return;
  const ViewRow* row = statement.view_row ? &spec_[statement.view_row] : nullptr;
  if (row == nullptr || row->index_sign == 0) return Judge(claim, operand);

  // The hook reads its index out of another word of the view.
  const Number base = frame_.slots[spec_.views[row->view].base].offset;
  const WordId source =
      ReadMemory({operand.place, base + 8 * spec_.rows[row->other].word}, Access::kPeek)[0];
  const auto& indices = words_.Cases(words_.Map(source, [&](const Word& leaf) {
    const std::optional<Number> index = ReadField(leaf, spec_.bit_fields[row->field]);
    return index ? words_.Of({.number = *index}) : words_.opaque;
  }));
  if (indices.size() > 1 && !May(paths_.looks_under)) return;
  for (const auto& [when, leaf] : indices) {
    const std::optional<SumTerms> index = words_.Split(leaf);
    if (!May(when)) continue;
    Raise(Check::kView, when & !(index ? Between(index->number, 0, INT32_MAX) : false));
    if (index)
      paths_.Under(when, [&] {
        Judge(claim, {operand.place, operand.number + 8 * row->index_sign * index->number});
      });
  }
}

std::optional<Number> TermMachine::ReadField(const Word& word, const BitField& field) {
  const machine::Bits bits = word.bits();
  if ((bits.unknown & field.mask()) == 0) return (bits.value & field.mask()) >> field.shift;
  const std::optional<SumTerms> sum = words_.Split(word);
  if (!sum || !sum->is_number()) return std::nullopt;
  const std::map<uint64_t, Number>& fields = evaluator_.bit_fields[sum->number.id()];
  return fields.contains(field.mask()) ? fields.at(field.mask())
                                       : BitRange(sum->number, field.shift, field.width);
}

// The call and the routine overwrite all that is below rsp, red zone or not.
Bool TermMachine::IsBelowRsp(const OperandTerms& place) {
  Bool is_below = false;
  for (const auto& [when, sum] :
       place.place.is_memory() ? PointersOf(place, Access::kPeek) : std::vector<Pointer>()) {
    if (sum && sum->is_in_stack()) is_below |= when & (sum->number < Rsp());
  }
  return is_below;
}

void TermMachine::Judge(const ClaimTerms& claim, const OperandTerms& operand) {
  const Statement& statement = *claim.statement;
  const machine::Place& place = operand.place;
  if (place.is_register() && place.reg >= kRip) return Doubt("this register");
  const Check check = statement.view_row ? Check::kView : Check::kCallee;
  Raise(check, IsBelowRsp(operand));
  // An argument that is missing is this check's fault, and no other's.
  if (!alarms_.Heeds(check) && statement.b != kNoExpr &&
      spec_.exprs[statement.b].type.kind == Kind::kCallerWord)
    return JudgeValue(claim, claim.value.options[0], operand, words_.zero);
  const WordId found = Peek(operand);
  if (!statement.action.is(ClaimKind::kHolds)) CheckWritten(found, UINT8_MAX);
  if (statement.action.is(ClaimKind::kOwns)) return JudgeOwner(claim, operand);
  for (const Option& value : claim.value.options)
    paths_.Under(value.when, [&] { JudgeValue(claim, value, operand, found); });
}

void TermMachine::JudgeValue(const ClaimTerms& claim, const Option& value,
                             const OperandTerms& place, WordId found) {
  const Statement& statement = *claim.statement;
  const Check check = statement.view_row ? Check::kView : Check::kCallee;
  const int width = std::min<int>(place.place.width, 8);
  const Kind kind = value.shape.kind;
  if (kind == Kind::kCallerWord) {
    Bool exists = false;
    for (const WordTerms& word : contract_.arguments.words) {
      const Bool is_it = Equal(value.number, &word - contract_.arguments.words.data());
      exists |= is_it & word.is_present;
      if (!is_it.is_false()) Expect(check, is_it, found, CallerWord(word), word.bytes);
    }
    return Raise(Check::kEvaluation, !exists);
  }
  if (kind == Kind::kResult) {
    const Bool is_early = paths_.now.is_before_body();
    Number bytes = width;
    for (const WordTerms& word : contract_.result.words)
      bytes = If(Without(word.is_present & Equal(value.number, word.part), is_early), word.bytes,
                 bytes);
    found = CheckWritten(found, UINT8_MAX, bytes);
    Raise(Check::kEvaluation, !Between(value.number, 0, limits::kArgumentWords - 1));
    Expect(check, is_early, found, words_.zero, width);
    if (is_early.is_true() || !alarms_.Heeds(check)) return;
    const Bool is_override =
        Equal(value.number, 0) & words_.Matches(found, Named(Tag::kOverride), bytes);
    return Expect(check, !(is_early | is_override), found, NamedAny(Tag::kResult, value.number),
                  bytes);
  }
  found = CheckWritten(found, UINT8_MAX);
  if (!alarms_.Heeds(check) && !alarms_.Heeds(Check::kCallee)) return;
  if (statement.view_row && spec_[statement.view_row].is_bit_field()) {
    return Raise(check, !words_.Test(found, [&](const Word& leaf) {
      const std::optional<Number> bits =
          ReadField(leaf, spec_.bit_fields[spec_[statement.view_row].field]);
      return bits ? Equal(Wrap(*bits), value.number) : leaf.has(Tag::kReported);
    }));
  }
  if (kind != Kind::kSlotAddress) {
    const Byte base =
        value.shape.symbol == 0 ? Byte::Number(0) : Byte(Tag::kSymbol, value.shape.symbol);
    return Expect(check, true, found,
                  kind == Kind::kToken ? NamedAny(Tag::kToken, value.number)
                                       : words_.Of({base, value.number}),
                  width);
  }
  Value slot = value.shape;
  slot.kind = Kind::kSlot;
  const OperandTerms pointee = OperandOf(slot, value.number);
  Raise(Check::kCallee, (frame_.slots[slot.slot].size > 0) & IsBelowRsp(pointee));
  for (const auto& [when, sum] : PointersOf(pointee, Access::kPeek))
    Expect(check, when, found, sum ? words_.Of(*sum) : words_.zero, width);
}

void TermMachine::JudgeOwner(const ClaimTerms& claim, const OperandTerms& place) {
  constexpr Integer kMostOwners = 300;
  const size_t of_earlier_claims = owned_now_.size();
  for (const auto& [when, sum] : PointersOf(place, Access::kPeek)) {
    if (!sum || !sum->is_in_stack()) continue;
    Doubt("an owner's word that is not aligned", when & (Modulo(sum->number, 8) > 0));
    for (const StackCells::Hit& hit : stack_.Locate(sum->number)) {
      // Owners mostly go with positions, so at one cell there is one owner.
      Number owner = claim.value.number();
      for (const int sign : {1, -1}) {
        const std::optional<Number> steps = DivideExactly(hit.offset - sum->number, 8 * sign);
        if (steps && (owner + *steps).constant()) owner += *steps;
      }
      if (owner.count_of_values() > kMostOwners) throw OutOfEffort();
      for (const auto& [is_owner, wide] : ValuesOf(owner)) {
        const auto number = static_cast<int64_t>(wide);
        const Bool here = when & hit.when & is_owner;
        const WordId found = paths_.Get(hit.cell);
        const Word mine = Word::Named(words_.sums.Owned(number));
        if (!owners_seen_.contains(number)) owners_seen_[number] = paths_.AddCell(words_.zero);
        const Bool is_lost = Without(Is(paths_.Get(owners_seen_[number]), mine), Is(found, mine));
        const Bool is_other = !words_.Test(found, [&](const Word& leaf) {
          return words_.Matches(leaf, Word::Constant(0), 8) | (leaf == mine);
        });
        Bool has_two = false;
        for (const auto& [there, cell, whose] : std::span(owned_now_).first(of_earlier_claims))
          has_two |= there & (whose == number && cell != hit.cell);
        Raise(Check::kOwnership, here & (is_lost | is_other | has_two));
        owned_now_.emplace_back(paths_.looks_under & here, hit.cell, number);
      }
    }
  }
}

}  // namespace trampc::prove
