// Asks every question of one case.
#pragma once

#include "backend_x86/encoder.h"
#include "backend_x86/program.h"
#include "compiler/check/contract_builder.h"
#include "compiler/check/spec_annotations.h"
#include "compiler/check/waivers.h"
#include "compiler/machine/machine.h"

namespace trampc {

// Reuse one for many cases: it keeps its memory.
class Examiner {
 public:
  explicit Examiner(const Spec& spec);

  // Runs the case exactly as it would be emitted. It does not ask whether the spec accepts it.
  // Returns false if there was no code to run.
  bool Examine(const Case& input, Faults& faults);

  // The steps of Examine. After a fault that leaves no frame or no code, they return false.
  // `asks_rules` also evaluates the requirements, only to see whether that faults.
  bool LayOut(const Case& input, bool asks_rules, Faults& faults);
  bool Run(Faults& faults);

  Instantiator& instantiator() { return instantiator_; }

 private:
  bool Guard(Faults& faults, const auto& step);

  const Spec& spec_;
  Instantiator instantiator_;
  Encoder encoder_;
  ProgramBuilder programs_;
  ContractBuilder contracts_;
  SpecAnnotations annotations_;
  machine::Machine machine_;
};

// Does it emit anything? A spec that does not is only a contract.
bool HasCode(const Spec& spec);

// The instance's code, even if the spec refuses it for its size or its reach. Throws SpecFault.
machine::Program BuildProgram(const Instance& instance, Encoder& encoder, ProgramBuilder& programs);

// Has `instantiator` generate, along with the code, the claims that the machine may need.
void IncludeClaims(Instantiator& instantiator);

}  // namespace trampc
