// Runs a program's bytes on symbols, down every path, and holds it to a contract.
// docs/design/machine.md works through an example.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "compiler/machine/annotations.h"
#include "compiler/machine/fault.h"
#include "compiler/machine/state.h"

namespace trampc::machine {

// Follows a run. An instruction is visited once for each state that reaches it.
class Observer {
 public:
  virtual ~Observer() = default;

  // Only if `visits_instructions`.
  virtual void Visit(uint32_t /*offset*/, const State& /*before*/) {}
  virtual void NoteStore(int64_t /*stack_offset*/, const State& /*after*/) {}
  // Likewise. An instruction is about to make flags from operands, of which this is one.
  virtual void NoteCompared(const Word& /*operand*/) {}
  // Likewise. It may give names to these bytes, which come from outside the stack.
  virtual void NameLoaded(Segment /*segment*/, const Word& /*pointer*/, std::span<Byte> /*bytes*/) {
  }
  // The code touches memory that is neither in the stack nor named by the contract.
  virtual void NoteOutside(Segment /*segment*/, const Word& /*pointer*/, uint16_t /*width*/,
                           bool /*is_store*/) {}
  // The machine has no rule for the current instruction.
  virtual void NoteUnknownInstruction(const isa::Footprint& /*footprint*/) {}
  // The run's faults have grown by one.
  virtual void NoteFault(const State& /*state*/) {}

  virtual void Pause(uint32_t /*id*/, State& /*state*/) {}
  // Control leaves the program for good. If by `ret`, the address is still on the stack.
  virtual void Leave(const State& /*state*/) {}

  // The run starts, or starts anew for another alignment of rsp.
  virtual void Begin(State& /*state*/, const Sums& /*sums*/) {}
  // The flags do not decide `condition`. This comes for the path on which it holds, then for the
  // other.
  virtual void Branch(State& /*state*/, const isa::Condition& /*condition*/, bool /*holds*/) {}
  // A routine or the body is about to start.
  virtual void BeginCall(State& /*state*/, const Routine& /*routine*/, const Part& /*part*/) {}
  // The routine of the latest BeginCall has returned.
  virtual void Resume(State& /*state*/) {}
  // The caller gets this in rax, from the code or from the body that the code leaves for.
  virtual void Deliver(const State& /*state*/, const Word& /*rax*/, const Part& /*part*/) {}

  bool visits_instructions = false;
  // During a run that it visits: a value in the words of a finding.
  std::function<std::string(const Word&)> describe;
};

struct Outcome {
  std::vector<Address> routines_reached;
  bool followed_all = true;  // No path was given up, or went to an address that is not known.
  bool pairs_calls = true;   // Each `ret` within the code goes back to the latest `call`.
  size_t work = 0;           // In instructions, and words copied.
};

struct Workspace;

// Reuse one for many runs: it keeps its memory.
class Machine {
 public:
  Machine();
  ~Machine();

  // Throws std::length_error for a program that is past a limit. The outcome lasts until the next
  // run. The states of two runs can be joined, unless ForgetNames came between.
  const Outcome& Run(const Program& program, const Contract& contract, Annotations& annotations,
                     Observer& observer, Faults& faults);
  void ForgetNames();

 private:
  std::unique_ptr<Workspace> workspace_;
};

}  // namespace trampc::machine
