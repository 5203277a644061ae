// The code of every case at once: loops are unrolled, and each `if` keeps both its branches.
#pragma once

#include <array>
#include <vector>

#include "compiler/check/prove/code/alarms.h"
#include "compiler/machine/contract.h"

namespace trampc::prove {

struct ClaimTerms {
  Bool when;  // Given that its instruction is there.
  const Statement* statement;
  Term place;
  Term value;
};

// `reads` and `writes` mean all of an array or a struct by its name.
Number SizeOfPlace(const Spec& spec, const FrameTerms& frame, const ClaimTerms& claim,
                   const Option& place);

// A Place whose number may vary.
struct OperandTerms {
  machine::Place place;
  Number number;
};

// One machine instruction that a statement may be.
struct Variant {
  Bool when;
  const isa::Row* row = nullptr;  // Null if it is not modelled.
  std::vector<OperandTerms> operands;
};

struct Step {
  const Statement* statement = nullptr;
  Bool is_there;  // In which cases.

  // For an `if`, or one turn of a loop.
  Bool condition;
  std::vector<Step> then;
  std::vector<Step> otherwise;

  // For an instruction or a directive.
  std::array<Term, kMostOperands> operands;
  uint32_t label = kNoIndex;  // What it places, or goes to.
  std::vector<ClaimTerms> claims;
  Bool may_write_flags;           // It moves an address that is 0, and so is an `xor`.
  std::vector<Variant> variants;  // From Encode(). One holds; but those of `bytes` all run.

  bool is_choice() const { return statement->kind != Statement::Kind::kInstruction; }
};

// The evaluator must have its frame.
std::vector<Step> Unroll(TermEvaluator& evaluator, Alarms& alarms);

// Those that are no choice, in the order of the code.
void Flatten(auto& steps, auto& flat) {
  for (auto& step : steps) {
    if (!step.is_choice()) flat.push_back(&step);
    Flatten(step.then, flat);
    Flatten(step.otherwise, flat);
  }
}

}  // namespace trampc::prove
