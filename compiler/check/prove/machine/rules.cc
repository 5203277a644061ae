#include "compiler/check/prove/machine/rules.h"

#include <bit>
#include <set>

#include "compiler/machine/limits.h"

namespace trampc::prove {
namespace {

using machine::Place;
using Operation = isa::Operation;

constexpr size_t kMostCombinations = 4096;
constexpr size_t kMostNumbers = 64;     // A number with more values stays a symbol.
constexpr size_t kMostLeavesToAsk = 4;  // Each may take that many calls of the solver.

Word StandIn(size_t cell) { return Word::Named(Tag::kSymbol, Words::kFirstFreeSymbol + cell); }

std::optional<size_t> StoodInFor(Byte byte) {
  if (byte.tag() != Tag::kSymbol || byte.name() < Words::kFirstFreeSymbol) return std::nullopt;
  return byte.name() - Words::kFirstFreeSymbol;
}

size_t CellOf(const Place& place) {
  return place.is_memory() ? size_t{cell::kOperand} : cell::Of(place.reg);
}

bool UsesX87(const isa::Row& row) {
  return row.operation == Operation::kLoadX87 || row.operation == Operation::kStoreX87;
}

bool UsesFlags(const isa::Row& row) {
  return (row.flags.reads | row.flags.writes | row.flags.spoils) != 0;
}

bool Adds(const isa::Row& row) {
  using enum isa::Operation;
  return row.writes_first() && row.flags.reads == 0 &&
         std::ranges::count(std::array{kAdd, kSubtract, kIncrement, kDecrement}, row.operation) > 0;
}

bool Compares(const isa::Row& row) {
  using enum isa::Operation;
  return !row.writes_first() &&
         std::ranges::count(std::array{kSubtract, kAnd, kTestBit}, row.operation) > 0;
}

std::vector<size_t> CellsOf(const isa::Row& row, const std::vector<Place>& operands) {
  std::set<size_t> cells = {kRax, kRcx, kRdx, cell::kControls};
  const auto add_lanes = [&](size_t first, size_t count) {
    for (size_t lane = 0; lane < count; ++lane) cells.insert(first + lane);
  };
  for (const Place& place : operands) {
    if (place.is_memory()) add_lanes(cell::kOperand, (place.width + 7) / 8);
    if (place.is_register() && !IsX87(place.reg))
      add_lanes(CellOf(place), IsGeneral(place.reg) ? 1 : cell::kLanes);
  }
  if (row.operation == Operation::kPushFlags || row.operation == Operation::kPopFlags)
    cells.insert(cell::kOperand);
  if (row.operation == Operation::kZeroUpper || row.operation == Operation::kZeroVectors)
    add_lanes(cell::Of(kXmm0), cell::kLanes * kVectorRegisters);
  for (int number = 0; UsesX87(row) && number < kX87Registers; ++number)
    add_lanes(cell::Of(X87Register(number)), 2);
  return {cells.begin(), cells.end()};
}

std::pair<Register, size_t> LaneOf(size_t index) {
  return {Register(kXmm0 + (index - kGeneralRegisters) / cell::kLanes),
          (index - kGeneralRegisters) % cell::kLanes};
}

void Put(machine::State& state, size_t index, const Word& word) {
  const auto [id, lane] = LaneOf(index);
  if (index < kGeneralRegisters) {
    state.generals[index] = word;
  } else if (index == cell::kControls) {
    state.controls = word;
  } else if (index >= cell::kOperand) {
    state.stack.Write(state.shape.rsp + 8 * static_cast<int64_t>(index - cell::kOperand), word);
  } else if (!IsX87(id)) {
    std::ranges::copy(word, state.vectors.Edit(id).begin() + 8 * lane);
  } else if (static_cast<size_t>(NumberOf(id)) < state.shape.x87_depth) {
    state.x87[state.x87.size() - 2 * (NumberOf(id) + size_t{1}) + lane] = word;
  }
}

Word Take(const machine::State& state, size_t index) {
  if (index < kGeneralRegisters) return state.generals[index];
  if (index == cell::kControls) return state.controls;
  if (index >= cell::kOperand)
    return state.stack.WordAt(state.shape.rsp + 8 * static_cast<int64_t>(index - cell::kOperand));
  return machine::WordIn(state.Get(LaneOf(index).first), 8 * LaneOf(index).second);
}

}  // namespace

Word Rules::WordOf(const machine::Flags& flags) {
  const auto key = [](const machine::Flags& it) {
    return std::tuple(it.known, it.set, it.as_at_entry, it.spoiled);
  };
  const size_t index = std::ranges::find(flags_, key(flags), key) - flags_.begin();
  if (index == flags_.size()) flags_.push_back(flags);
  return Word::Constant(index);
}

Rules::Values Rules::Run(const isa::Row& row, const std::vector<Place>& operands, const Plan& plan,
                         const Values& given, Faults& faults) {
  machine::State& before = step_.Reset();
  if (given.contains(cell::kFlags)) before.flags = FlagsIn(given.at(cell::kFlags));
  if (UsesX87(row))
    before.SetX87Depth(given.contains(cell::kX87Depth) ? given.at(cell::kX87Depth).bits().value
                                                       : 1);
  for (const size_t index : plan.cells)
    Put(before, index, given.contains(index) ? given.at(index) : StandIn(index));
  const machine::State& after = step_.Do(row, operands, faults);
  Values values;
  for (const size_t index : plan.cells) values[index] = Take(after, index);
  if (UsesX87(row)) values[cell::kX87Depth] = Word::Constant(after.shape.x87_depth);
  if (UsesFlags(row)) values[cell::kFlags] = WordOf(after.flags);
  if (((row.flags.writes | row.flags.spoils) & isa::kZero) != 0) {
    values[cell::kTested] = after.tested;
    values[cell::kTestedRegister] = Word::Constant(after.tested_register);
  }
  return values;
}

// A byte is read if the rule objects to its being missing.
const Rules::Plan& Rules::PlanFor(const isa::Row& row, const std::vector<Place>& operands) {
  std::vector<int> key = {static_cast<int>(isa::IdOf(row))};
  for (const Place& place : operands)
    key.insert(key.end(), {static_cast<int>(place.kind), place.reg, place.width, place.is_high});
  const auto [known, is_new] = plans_.try_emplace(std::move(key));
  Plan& plan = known->second;
  if (!is_new) return plan;
  plan.cells = CellsOf(row, operands);
  for (const size_t index : plan.cells) {
    const auto reads_any = [&](int first, int end) {
      Word word = StandIn(index);
      for (int part = first; part < end; ++part) word[part] = word[part].Missing();
      Faults faults;
      Run(row, operands, plan, {{index, word}}, faults);
      return std::ranges::count(faults.found, Check::kUnwritten, &Fault::check) > 0;
    };
    uint8_t& mask = plan.reads.emplace_back();
    for (int part = reads_any(0, 8) ? 0 : 8; part < 8; ++part)
      mask |= reads_any(part, part + 1) << part;
  }
  Faults faults;
  const Values moved = Run(row, operands, plan, {}, faults);
  plan.only_moves =
      !UsesFlags(row) && (UsesX87(row) || (faults.found.empty() && faults.bounds.empty()));
  for (const auto& [index, word] : moved) {
    for (const Byte byte : word)
      plan.only_moves &=
          UsesX87(row) || StoodInFor(byte) || (byte.tag() == Tag::kNumber && byte.has_identity());
  }
  return plan;
}

std::vector<std::pair<Bool, Word>> Rules::CasesOf(size_t index, bool wants_numbers) {
  std::vector<std::pair<Bool, Word>> cases;
  const auto& leaves = words_.Cases(paths_.Get(index));
  for (const auto& [when, word] : leaves) {
    const std::optional<SumTerms> sum =
        wants_numbers && word.has(Tag::kSymbol) ? words_.Split(word) : std::nullopt;
    const bool is_worth_asking = sum && sum->is_number() &&
                                 (leaves.size() <= kMostLeavesToAsk ||
                                  sum->number.count_of_values() <= Integer{kMostNumbers});
    const std::optional<Valuation> values =
        is_worth_asking ? ask_.few_values(sum->number, kMostNumbers) : std::nullopt;
    if (!values) {
      cases.emplace_back(when, word);
      continue;
    }
    for (const auto& [also, value] : *values)
      cases.emplace_back(when & also, Word::Constant(value));
  }
  return cases;
}

// To the rules a sum that varies is a symbol, so they cannot add two, or round one.
std::optional<Word> Rules::Calculate(const isa::Row& row, const std::vector<Place>& operands,
                                     const Values& given) {
  const bool rounds = row.operation == Operation::kAnd && row.writes_first();
  if ((!Adds(row) && !rounds) || operands[0].width != 8) return std::nullopt;
  const auto sum_of = [&](size_t i) -> std::optional<SumTerms> {
    if (i == operands.size()) return SumTerms{.number = 1};
    if (operands[i].kind == isa::Operand::Kind::kNumber)
      return SumTerms{.number = operands[i].number};
    return given.contains(CellOf(operands[i])) ? words_.Split(given.at(CellOf(operands[i])))
                                               : std::nullopt;
  };
  const std::optional<SumTerms> a = sum_of(0);
  const std::optional<SumTerms> b = sum_of(1);
  if (!a || !b) return std::nullopt;
  if (rounds) {
    const int64_t mask = b->is_number() ? b->number.constant().value_or(0) : 0;
    if (!a->is_in_stack() || mask >= 0 || mask < -machine::kLargestRounding ||
        !std::has_single_bit<uint64_t>(-mask))
      return std::nullopt;
    return words_.Name({a->base, a->number - ask_.misalignment(a->number, -mask)});
  }
  const bool subtracts =
      row.operation == Operation::kSubtract || row.operation == Operation::kDecrement;
  if (subtracts && a->base == b->base) return words_.Name({.number = a->number - b->number});
  const SumTerms sum{b->is_number() ? a->base : b->base,
                     subtracts ? a->number - b->number : a->number + b->number};
  // Other names change their meaning, and a term of them would not be forgotten in time.
  const bool lasts = sum.is_number() || sum.is_in_stack() || sum.base.tag() == Tag::kSymbol;
  if (!lasts || !(b->is_number() || (a->is_number() && !subtracts))) return std::nullopt;
  return words_.Name(sum);
}

WordId Rules::Substitute(const Word& word) {
  const auto* first =
      std::ranges::find_if(word, [](Byte byte) { return StoodInFor(byte).has_value(); });
  if (first == word.end()) return words_.Leaf(word);
  const size_t index = *StoodInFor(*first);
  if (word == StandIn(index)) return paths_.Get(index);
  return words_.Map(paths_.Get(index), [&](const Word& real) {
    Word filled = word;
    for (Byte& byte : filled)
      byte = StoodInFor(byte) == index ? byte.Replaced(real[byte.part()]) : byte;
    return Substitute(filled);
  });
}

Bool Rules::IsVague(const isa::Row& row, const Values& given) {
  Bool is_vague = paths_.now[Duty::kVagueFlags] & (row.flags.reads != 0);
  for (const auto& [index, word] : given) {
    is_vague |= words_.Varies(word);
    is_vague |= paths_.now[Duty::kVagueWord] & !std::ranges::all_of(word, &Byte::has_identity);
  }
  return is_vague;
}

void Rules::Apply(const isa::Row& row, const std::vector<Place>& operands) {
  const Plan& plan = PlanFor(row, operands);
  std::vector<size_t> split;
  if (UsesFlags(row)) split.push_back(cell::kFlags);
  if (UsesX87(row)) split.push_back(cell::kX87Depth);
  std::map<size_t, WordId> results;
  for (size_t i = 0; i < plan.cells.size(); ++i) {
    const size_t index = plan.cells[i];
    if (plan.reads[i] == 0 || (index >= cell::Of(kSt0) && index < cell::kFlags)) continue;
    // To read a word does not change it, so it is put back unless the rule writes it.
    results[index] = paths_.At(index);
    paths_.At(index) = ask_.check_written(paths_.Get(index), plan.reads[i]);
    if (!plan.only_moves) split.push_back(index);
  }

  std::vector<std::pair<Bool, Values>> combinations = {{true, {}}};
  for (const size_t index : split) {
    std::vector<std::pair<Bool, Word>> cases = CasesOf(index, !Adds(row) || operands[0].width != 8);
    if (cases.size() * combinations.size() > kMostCombinations) cases = CasesOf(index, false);
    if (cases.size() * combinations.size() > kMostCombinations) throw OutOfEffort();
    for (const auto& [when, values] : std::exchange(combinations, {})) {
      for (const auto& [also, word] : cases) {
        if (!(when & also).is_false())
          combinations.emplace_back(when & also, values).second[index] = word;
      }
    }
  }
  std::map<size_t, std::vector<Word>> outcomes;
  std::set<size_t> changed;
  Bool vague_flags = false;
  Bool vague_word = false;
  for (const auto& [when, given] : combinations) {
    Faults faults;
    Values values = Run(row, operands, plan, given, faults);
    for (const Fault& fault : faults.found) ask_.raise(fault.check, when);
    if (!faults.bounds.empty()) ask_.raise(std::nullopt, when);
    const std::optional<Word> sum = Calculate(row, operands, given);
    if (sum) values[CellOf(operands[0])] = *sum;
    const Bool is_vague = when & IsVague(row, given);
    vague_flags |= is_vague;
    vague_word |= is_vague & (!sum && !Compares(row));
    for (const auto& [index, word] : values) {
      outcomes[index].push_back(word);
      if (word != (given.contains(index) ? given.at(index) : StandIn(index))) changed.insert(index);
    }
  }
  paths_.now[Duty::kVagueWord] |= vague_word;
  if (const isa::FlagSet set = row.flags.writes | row.flags.spoils; set != 0) {
    Bool& were_vague = paths_.now[Duty::kVagueFlags];
    were_vague = vague_flags | (were_vague & ((isa::kStatusFlags & ~set) != 0));
  }
  for (const size_t index : changed) {
    const std::vector<Word>& values = outcomes[index];
    // What `cmp` and `test` leave as the tested word is then the very tree that they read.
    const auto source = std::ranges::find_if(split, [&](size_t other) {
      return (other == index || !cell::HoldsCode(index)) &&
             std::ranges::equal(values, combinations, {}, {},
                                [&](const auto& it) { return it.second.at(other); });
    });
    WordId& word = results[index] =
        source != split.end() ? paths_.Get(*source) : Substitute(values[0]);
    for (size_t i = 1; source == split.end() && i < values.size(); ++i)
      word = words_.Choose(combinations[i].first, Substitute(values[i]), word);
    if (index >= kGeneralRegisters || changed.contains(cell::kTestedRegister)) continue;
    paths_.At(cell::kTestedRegister) =
        words_.Map(paths_.At(cell::kTestedRegister), [&](const Word& tested) {
          return words_.Leaf(tested == Word::Constant(index) ? Word::Constant(kNoRegister)
                                                             : tested);
        });
  }
  for (const auto& [index, word] : results) paths_.At(index) = word;
}

}  // namespace trampc::prove
