// One run of the machine, as its rules and questions see it. Private to this room.
#pragma once

#include <array>
#include <map>
#include <vector>

#include "compiler/machine/machine.h"
#include "compiler/machine/paths.h"
#include "compiler/machine/regions.h"

namespace trampc::machine {

struct Instruction {
  uint32_t offset = 0;
  uint32_t end = 0;
  const Part* part = nullptr;
  const isa::Row* row = nullptr;  // Null if the table has none for it.
  size_t count = 0;               // Of operands.
  bool repeats = false;
  std::array<Place, 3> operands;
  std::span<const Relocation> holes;  // Those that lie in it.
};

// What is known of the turns that one backward jump has closed.
struct Loop {
  size_t cost = 0;
  size_t choices = 0;  // Run::choices at the latest turn.
  std::map<Shape, State> latest;
};

// All that outlives a run, if only to keep its memory.
struct Workspace {
  Sums sums;
  Paths paths;
  Outcome outcome;
  std::unique_ptr<State> at_entry = std::make_unique<State>();
  std::vector<Region> regions;
  std::map<JumpBack, Loop> loops;
  std::vector<std::pair<Byte, int64_t>> owned_offsets;  // Where each owner's word was first seen,
  std::vector<std::pair<Byte, int64_t>> owned_now;      // and where the current call has it.
};

class Run {
 public:
  State& state() const { return *path.state; }
  const State& at_entry() const { return *workspace.at_entry; }
  const isa::Row& row() const { return *now.row; }
  const Place& first() const { return now.operands[0]; }
  const Place& second() const { return now.operands[1]; }
  const Place& third() const { return now.operands[2]; }

  // Reports a fault of the current line. Returns whether it is waived.
  bool Fail(Check check, const auto& explain) {
    const size_t known = faults.found.size();
    faults.Add(check, annotations.SpanOf(line), [&] {
      Explanation explanation = explain();
      for (auto& use : annotations.UsesOf(line)) explanation.notes.push_back(std::move(use));
      return explanation;
    });
    if (faults.found.size() > known) observer.NoteFault(state());
    return annotations.Waives(check);
  }
  bool Fail(Check check, const char* message) {
    return Fail(check, [message] { return Explanation{message}; });
  }
  // Says that the current line may be right or wrong.
  void Doubt(const auto& give_reason) { faults.AddBound(annotations.SpanOf(line), give_reason); }
  void Doubt(const char* reason) {
    Doubt([reason] { return std::string(reason); });
  }

  // Throws std::length_error past the limit of a run.
  void Charge(size_t work);

  // The path stops when the current instruction is done.
  void End() { has_ended = true; }
  void GiveUp() {
    outcome.followed_all = false;
    End();
  }
  // Does the current instruction both ways, each on a path of its own.
  void Fork(const auto& one_way, const auto& other_way) {
    Path other = CopyPath();
    one_way();
    SetPathAside();
    path = std::move(other);
    other_way();
  }
  void SetPathAside();

  // Is the entry rsp known modulo this power of two? If not, the run starts anew so that it is.
  bool Knows(int64_t modulus);

  const Program& program;
  const Contract& contract;
  Annotations& annotations;
  Observer& observer;
  Faults& faults;
  Workspace& workspace;
  Sums& sums = workspace.sums;
  Outcome& outcome = workspace.outcome;
  const OwnClaims& claims = annotations.ClaimsOfProgram();

  Path path;  // While an instruction is done, its position is that of the next.
  Instruction now;
  LineId line = {};             // Of `now`, or of a claim that is being judged.
  bool has_met_switch = false;  // Of stacks, on any path.
  bool has_ended = false;
  size_t choices = 0;  // How often a path has forked or ended.
  int64_t wanted_modulus = 0;

  Path CopyPath();
};

// entry.cc: makes the state what the contract says it is at entry.
void Enter(Run& run);

// frame.cc. The operand was written as `slot`: it becomes an offset in the frame.
void MoveIntoFrame(Run& run, Place& place, SlotId slot);
// Is that byte near a lost rsp, in a frame that hangs on the entry rsp? The loss has been reported,
// and nothing is known of which slots lie there.
bool IsPretended(const Run& run, int64_t offset);
// The pause says where a register points: that is confirmed, or it locates a section.
void Locate(Run& run, const Pause& pause);

// other_stack.cc. The address on the other stack at that offset from its entry rsp.
Word OnOtherStack(Sums& sums, int64_t offset);
std::optional<int64_t> OffsetOnOtherStack(Sums& sums, const Word& address);
// rsp is about to point there.
void SwitchStack(Run& run);

// fetch.cc: decodes the instruction at the path's position into `now`, and moves past it. Returns
// false, after a fault or a bound, if there is none.
bool Fetch(Run& run);
// An operand of the current instruction, with the relocation of its field applied.
Place Bind(const Run& run, const isa::Operand& operand);

// step.cc: does the current instruction.
void Step(Run& run);

// loops.cc: the current instruction has jumped backward. This may widen the state or end the path.
void CloseTurn(Run& run);

}  // namespace trampc::machine
