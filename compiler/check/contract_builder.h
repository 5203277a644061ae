// A spec applied to one case -> the Contract that the machine holds its code to.
#pragma once

#include "compiler/instantiate/instantiate.h"
#include "compiler/machine/contract.h"

namespace trampc {

// Reuse one for many cases: it keeps its memory.
class ContractBuilder {
 public:
  explicit ContractBuilder(const Spec& spec);

  // The instantiator must have laid out its frame. Throws SpecFault, and std::length_error for a
  // frame that is too large to follow.
  void Build(Instantiator& instantiator);
  const machine::Contract& contract() const { return contract_; }

 private:
  void ReadCaller(Evaluator& evaluator);
  void RejectContradictions(Evaluator& evaluator) const;
  void ReadAlignments(Evaluator& evaluator);
  void ReadBody(Evaluator& evaluator);
  void ReadSignature(Evaluator& evaluator, const Case& input);
  void ReadFrame(const Frame& frame);

  const Spec& spec_;
  machine::Contract contract_;
};

}  // namespace trampc
