// All that a spec does with every case, on terms.
#pragma once

#include "compiler/check/prove/machine/term_machine.h"

namespace trampc::prove {

// Where a waiver lets stores leave their slots, far more words may hold far more things, and far
// less is asked. So those cases are proved apart, and may be on another thread.
enum class Part : uint8_t { kInBounds, kStraying };
std::vector<Part> PartsOf(const Spec& spec);

class SpecTerms {
 public:
  SpecTerms(const Spec& own, Unknowns& unknowns, TermEvaluator::Policy policy = {})
      : spec(own), evaluator(own, unknowns, std::move(policy)) {}

  // The steps, in their order. This one gives the cases that the rule does not turn away.
  Bool Admits(const Requirement& rule);
  void Compile();
  void Run(Vocabulary& vocabulary, const Progress& progress, Watcher* watcher = nullptr);

  // Leaves out the other part's cases. In the straying part, what is waived throughout is not
  // asked.
  void KeepTo(Part part);

  // The cases in which a waiver's condition holds, and in which some waiver covers a check.
  Bool IsInForce(const Waiver& waiver);
  Bool IsWaived(Check check);

  const Spec& spec;
  TermEvaluator evaluator;
  Alarms alarms;
  FrameTerms frame;
  std::optional<ContractTerms> contract;
  std::vector<Step> steps;
  std::optional<CodeTerms> code;
  std::optional<TermMachine> machine;

 private:
  void CheckHooksAreCalled(uint32_t input);
};

// The field of a list's records that is a hook's own code, or kNoIndex.
uint32_t FindHookCode(const Spec& spec, const Field& list);

}  // namespace trampc::prove
