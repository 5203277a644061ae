// Spec + Case -> Instance.
#pragma once

#include <optional>
#include <vector>

#include "compiler/instantiate/evaluator.h"
#include "compiler/instantiate/instance.h"

namespace trampc {

// What to do with a statement, beyond running it.
enum class Treatment : uint8_t { kRun, kSkip, kMark };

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

 private:
  void Run(uint32_t begin, uint32_t end);
  void RunLoop(uint32_t index);
  void Append(uint32_t index);
  void Mark(Opcode opcode, uint32_t index);
  Value NumberLabel(Value label, bool places_it);

  const Spec& spec_;
  Evaluator evaluator_;
  Instance instance_;
  std::vector<uint32_t> open_labels_;  // For each label of the spec, its number until it is placed.
};

}  // namespace trampc
