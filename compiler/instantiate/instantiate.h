// Spec + Case -> Instance.
#pragma once

#include <optional>
#include <vector>

#include "compiler/instantiate/evaluator.h"
#include "compiler/instantiate/instance.h"

namespace trampc {

enum class Treatment : uint8_t { kRun, kSkip };

// Reuse one for many cases: it keeps its memory. Its methods throw SpecFault and MissingInput.
class Instantiator {
 public:
  explicit Instantiator(const Spec& spec);

  // Fills instance(), unless the spec refuses the case.
  std::optional<Refusal> Instantiate(const Case& input);

  // The steps of Instantiate, in their order.
  void Start(const Case& input);
  std::optional<Refusal> FindRefusal();
  void LayOut();
  void Generate();

  const Instance& instance() const { return instance_; }
  Evaluator& evaluator() { return evaluator_; }

  // One for each statement. At first, claims are skipped and all else is run.
  std::vector<Treatment> treatments;
  Value default_origin;  // For a spec whose `encoding` has none.

 private:
  void Run(StatementId begin, StatementId end);
  void RunLoop(StatementId id);
  void Append(const Statement& statement, StatementId id);
  void NumberLabel(const Statement& statement, Value& operand);
  void Blame(const Statement& statement);

  const Spec& spec_;
  Evaluator evaluator_;
  Instance instance_;
  std::vector<LabelId> labels_;          // What each label of the spec stands for by now.
  std::vector<uint32_t> placed_labels_;  // Labels of the spec, the latest last.
};

// From now on it also generates all claims but those of an early offer.
void IncludeClaimsOfCalls(Instantiator& instantiator);

}  // namespace trampc
