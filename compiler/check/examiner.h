// Asks every question of one case.
#pragma once

#include <span>
#include <vector>

#include "backend_x86/encoder.h"
#include "compiler/check/machine.h"

namespace trampc {

// Reuse one for many cases: it keeps its memory.
class Examiner {
 public:
  explicit Examiner(const Spec& spec);

  // Runs the case exactly as it would be emitted. It does not ask whether the spec accepts it.
  void Examine(const Case& input, Faults& faults);

  // The steps of Examine. After a fault that leaves no frame or no code, they return false.
  // `asks_rules` also evaluates the requirements, only to see whether that faults.
  bool LayOut(const Case& input, bool asks_rules, Faults& faults);
  bool Run(std::span<const Widening> widenings, LoopStates& loops, bool always_encodes,
           Faults& faults);

  Instantiator& instantiator() { return instantiator_; }

 private:
  bool Guard(Faults& faults, const auto& step);
  bool HasNewOperandShape();

  const Spec& spec_;
  Instantiator instantiator_;
  Encoder encoder_;
  Machine machine_;
  std::vector<uint64_t> shapes_encoded_;  // By statement.
};

// Has `instantiator` generate the claims along with the code.
void IncludeClaims(Instantiator& instantiator);

// These ask of the case on which the evaluator was last started.
// A bit for each of the first 64 waivers whose condition holds.
uint64_t WaiversInForce(Evaluator& evaluator);
// Does it meet every `require` and `assume`? `however_long` leaves out limits on lists' lengths.
bool IsAllowed(Evaluator& evaluator, bool however_long = false);

}  // namespace trampc
