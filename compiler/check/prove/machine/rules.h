// Applies the machine's own rule for an instruction to the state on terms.
//
// A rule that only moves bytes is run once, on stand-ins, and the result shows where each byte
// goes. Any other is run for each combination of the values that it reads.
#pragma once

#include <functional>

#include "compiler/check/prove/machine/paths.h"
#include "compiler/machine/single_step.h"

namespace trampc::prove {

class Rules {
 public:
  struct Questions {
    // The word with its bytes in `mask` written, after an alarm for those that may not be.
    std::function<WordId(WordId word, uint8_t mask)> check_written;
    // No check means that the rule cannot tell.
    std::function<void(std::optional<Check> check, Bool when)> raise;
    // The address in the stack `offset`, modulo a power of two.
    std::function<Number(Number offset, int64_t modulus)> misalignment;
    // As Solver::FewValues, on these paths.
    std::function<std::optional<Valuation>(Number, size_t most)> few_values;
  };

  Rules(machine::SingleStep& step, Words& words, Paths& paths, Questions questions)
      : step_(step), words_(words), paths_(paths), ask_(std::move(questions)) {}

  // No operand is rsp or a number that varies. Memory is at rsp, and in the cells from kOperand on.
  void Apply(const isa::Row& row, const std::vector<machine::Place>& operands);

  // The cell kFlags holds the number of a Flags.
  Word WordOf(const machine::Flags& flags);
  machine::Flags FlagsIn(const Word& word) const { return flags_[word.bits().value]; }

 private:
  struct Plan {
    std::vector<size_t> cells;   // All that it may read or write.
    std::vector<uint8_t> reads;  // For each: a bit for each byte that must have been written.
    bool only_moves = true;
  };
  using Values = std::map<size_t, Word>;  // By cell.

  const Plan& PlanFor(const isa::Row& row, const std::vector<machine::Place>& operands);
  // Cells that `given` lacks hold stand-ins.
  Values Run(const isa::Row& row, const std::vector<machine::Place>& operands, const Plan& plan,
             const Values& given, Faults& faults);
  std::vector<std::pair<Bool, Word>> CasesOf(size_t cell, bool wants_numbers);
  std::optional<Word> Calculate(const isa::Row& row, const std::vector<machine::Place>& operands,
                                const Values& given);
  // Might the rule know more in a single case?
  Bool IsVague(const isa::Row& row, const Values& given);
  WordId Substitute(const Word& word);

  machine::SingleStep& step_;
  Words& words_;
  Paths& paths_;
  Questions ask_;
  std::map<std::vector<int>, Plan> plans_;
  std::vector<machine::Flags> flags_;
};

}  // namespace trampc::prove
