// Do the body and the caller get what they should? On terms.
#include "compiler/check/prove/machine/term_machine.h"

namespace trampc::prove {

void TermMachine::Expect(Check check, Bool when, WordId found, WordId wanted, Number bytes) {
  if (when.is_false() || !alarms_.Heeds(check)) return;
  // The address of a slot may differ between two specs, and still be the same subject.
  get<2>(alarms_.subject) =
      words_.Has(wanted, machine::BitOf(Tag::kSymbol)) ? 0 : static_cast<uint32_t>(wanted);
  Raise(check, Without(when, words_.Matches(found, wanted, bytes)));
  get<2>(alarms_.subject) = 0;
}

void TermMachine::ExpectUnchanged(Check check, Bool when, SizedRegister reg) {
  const int bytes = reg.width + reg.is_high;
  if (reg.id >= kRip) return Doubt("this register", when);
  for (int lane = 0; 8 * lane < bytes; ++lane)
    Expect(check, when, Peek(reg.id, lane), words_.Leaf(machine::EntryWord(reg.id, lane)),
           std::min(bytes, 8));
}

void TermMachine::ExpectShared(Check check) {
  for (size_t i = 0; i < contract_.shares.size(); ++i) {
    const Option& share = contract_.shares[i];
    Expect(check, share.when, paths_.Get(cell::kFixed + i), Named(Tag::kShared, i),
           std::min<int>(share.shape.width, 8));
  }
}

void TermMachine::ExpectModes(Check check, isa::FlagSet unchanged) {
  Raise(check, words_.Test(paths_.Get(cell::kFlags), [&](const Word& leaf) {
    const machine::Flags flags = rules_.FlagsIn(leaf);
    return !flags.is_clear(isa::kDirection) || (unchanged & ~flags.as_at_entry) != 0;
  }));
  Expect(check, true, paths_.Get(cell::kControls), paths_.entry.cells[cell::kControls]);
}

// Calls `visit(when, register, lane)` for each place in a register that the word may have.
void TermMachine::ForEachLane(const WordTerms& word, const auto& visit) {
  std::map<std::pair<Register, int>, Bool> places;
  for (const Option& option : word.reg.options) {
    for (int lane = 0; option.shape.reg != kNoRegister && 8 * lane < option.shape.width; ++lane)
      places[{option.shape.reg, lane}] |=
          option.when & (option.shape.width == 8 ? true : Equal(word.lane, lane));
  }
  for (const auto& [place, when] : places) {
    if (!when.is_false()) visit(when, place.first, place.second);
  }
}

WordId TermMachine::CallerWord(const WordTerms& word) {
  const auto [known, is_new] = caller_words_.try_emplace(&word);
  WordId& given = known->second;
  if (!is_new) return given;
  given = words_.CallerStackWord(word.stack);
  ForEachLane(word, [&](Bool when, Register id, int lane) {
    given = words_.Choose(when, words_.Leaf(machine::EntryWord(id, lane)), given);
  });
  return given;
}

void TermMachine::CheckArguments(Number stack_arguments) {
  constexpr Check kCheck = Check::kArguments;
  PathState& now = paths_.now;
  Raise(Check::kResult,
        (!(contract_.has_body & now.is_before_body())) | now[Duty::kUntestedVerdict]);
  Raise(kCheck, !Is(paths_.Get(cell::kX87Depth), Word::Constant(0)));
  if (!alarms_.Heeds(kCheck)) return;
  const auto expect_on_stack = [&](Bool when, Number index, Number bytes) {
    if (!May(when)) return;
    paths_.Under(when, [&] {
      Expect(kCheck, true, stack_.Read(stack_arguments + 8 * index, 8),
             words_.CallerStackWord(index), bytes);
    });
  };
  const PlacementTerms& placed = contract_.arguments;
  for (size_t i = 0; i < placed.words.size(); ++i) {
    const WordTerms& word = placed.words[i];
    expect_on_stack(Without(word.is_present, word.in_register), word.stack, word.bytes);
    ForEachLane(word, [&](Bool when, Register id, int lane) {
      const Word given = machine::EntryWord(id, lane);
      Expect(kCheck, when, Peek(id, lane), words_.Leaf(given), word.bytes);
      if (!IsGeneral(id)) return;
      // A narrow integer stays extended to 4 bytes, or is extended anew.
      const auto& [is_narrow, is_signed] = contract_.narrow[i];
      WordId extended = words_.Leaf(given);
      for (int bytes = 1; bytes < 4; ++bytes) {
        const auto with = [&](Byte fill) {
          return words_.Splice(words_.Leaf(Word::Filled(fill)), 0, words_.Leaf(given), 0, bytes);
        };
        extended =
            words_.Choose(Equal(word.bytes, bytes),
                          words_.Choose(is_signed, with(words_.sums.SignOf(given[bytes - 1])),
                                        with(Byte::Number(0))),
                          extended);
      }
      Expect(kCheck, Without(when & is_narrow, words_.Matches(Peek(id), words_.Leaf(given), 4)),
             Peek(id), extended, 4);
    });
  }
  ExpectUnchanged(kCheck, contract_.result.is_in_memory, {kRdi, 8});
  for (const Option& passed : contract_.passes)
    ExpectUnchanged(kCheck, passed.when, passed.shape.sized_register());
  ExpectShared(kCheck);
  ExpectModes(kCheck, isa::kSystem);

  // Any register that is still free may carry an unnamed argument, and al counts the vector ones.
  const Bool is_variadic = contract_.is_variadic;
  if (is_variadic.is_false()) return;
  ExpectUnchanged(kCheck, is_variadic, {kRax, 1});
  for (size_t i = 0; i < kArgumentRegisters.size(); ++i)
    ExpectUnchanged(kCheck, is_variadic & (placed.general <= i), {kArgumentRegisters[i], 8});
  for (int i = 0; i < kVectorArgumentRegisters; ++i)
    ExpectUnchanged(kCheck, is_variadic & (placed.vector <= i), {VectorRegister(i), 16});
  const Number unnamed = contract_.passed_stack_words - placed.stack_words;
  const Integer most = solver_.Most(Max(unnamed, 0), paths_.context);
  if (most > static_cast<Integer>(limits::kArguments)) throw OutOfEffort();
  for (int i = 0; i < most; ++i) expect_on_stack(unnamed > i, placed.stack_words + i, 8);
}

void TermMachine::CheckResult() {
  Raise(Check::kResult, contract_.has_body & paths_.now.is_before_body());
  Number x87_values;
  for (const WordTerms& word : contract_.result.words) {
    // A hook that stands in for the body returns one word.
    const int64_t part = word.part.low();
    ForEachLane(word, [&](Bool when, Register id, int lane) {
      when &= contract_.has_body | (part == 0);
      if (IsX87(id) && lane == 0) x87_values += Number::Of(when);
      const WordId found = Peek(id, lane);
      if (id == kRax) {
        when &= !(words_.Matches(found, Named(Tag::kOverride), word.bytes) |
                  (contract_.result.is_in_memory &
                   words_.Matches(found, words_.Leaf(machine::EntryWord(kRdi)), 8)));
      }
      Expect(Check::kResult, when, found, Named(Tag::kResult, part), word.bytes);
    });
  }
  Expect(Check::kResult, true, paths_.Get(cell::kX87Depth), words_.Of({.number = x87_values}));
  ExpectShared(Check::kResult);
  ExpectModes(Check::kCalleeSaved, isa::kSystem);
}

// All of a register that carries a result has been written, though only some of it has a name.
void TermMachine::ReceiveResult() {
  const std::vector<WordTerms>& words = contract_.result.words;
  const auto set = [&](Bool when, size_t index, WordId word) {
    paths_.At(index) = words_.Choose(when, word, paths_.At(index));
  };
  set(words.empty() ? true : !words[0].is_present, kRax, Named(Tag::kResult));
  for (const WordTerms& word : words) {
    ForEachLane(word, [&](Bool when, Register id, int lane) {
      for (size_t other = 0; lane == 0 && IsVector(id) && other < cell::kLanes; ++other)
        set(when, cell::Of(id, other), words_.opaque);
      if (IsX87(id)) set(when, cell::kX87Depth, words_.Leaf(Word::Constant(NumberOf(id) + 1)));
      set(when, cell::Of(id, lane), Named(Tag::kResult, word.part.low()));
    });
  }
}

}  // namespace trampc::prove
