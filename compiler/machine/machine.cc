#include "compiler/machine/machine.h"

#include <algorithm>

#include "compiler/machine/questions/questions.h"
#include "compiler/machine/run.h"

namespace trampc::machine {
namespace {

// Goes on until the path ends, or another is due.
void Follow(Run& run) {
  const std::span<const Pause> pauses = run.program.pauses;
  const Paths& paths = run.workspace.paths;
  do {
    Position& position = run.path.position;
    if (position.pause < pauses.size() && pauses[position.pause].offset <= position.offset) {
      const Pause& pause = pauses[position.pause++];
      const bool is_of_frame = pause.slot != SlotId::kNone && run.contract.hangs_on_entry;
      is_of_frame ? Locate(run, pause) : run.observer.Pause(pause.id, run.state());
    } else if (Fetch(run)) {
      if (run.observer.visits_instructions) run.observer.Visit(run.now.offset, run.state());
      run.Charge(1);
      Step(run);
    }
  } while (!run.has_ended && !paths.has_one_at_or_before(run.path.position));
  run.SetPathAside();
}

// Returns the modulus that the code needs, if that is more than the one given.
int64_t RunFromResidue(Run run, int64_t modulus, int64_t residue) {
  Paths& paths = run.workspace.paths;
  while (!paths.is_empty()) paths.Recycle(paths.TakeFirst().state);
  run.workspace.loops.clear();
  run.workspace.owned_offsets.clear();
  run.workspace.owned_now.clear();

  const std::span<const Pause> pauses = run.program.pauses;
  const auto pause = std::ranges::lower_bound(pauses, run.program.entry, {}, &Pause::offset);
  run.path = {{run.program.entry, static_cast<uint32_t>(pause - pauses.begin())}, paths.NewState()};
  run.state().Reset(run.contract);
  run.state().shape.modulus = modulus;
  run.state().shape.residue = residue;
  if (run.observer.visits_instructions)
    run.observer.describe = [&run](const Word& word) { return Describe(run, word); };
  Enter(run);
  run.observer.Begin(run.state(), run.sums);
  for (Follow(run); !paths.is_empty() && run.wanted_modulus == 0; Follow(run))
    run.path = paths.TakeFirst();
  return run.wanted_modulus;
}

}  // namespace

Machine::Machine() : workspace_(std::make_unique<Workspace>()) {}
Machine::~Machine() = default;

void Machine::ForgetNames() { workspace_->sums = {}; }

const Outcome& Machine::Run(const Program& program, const Contract& contract,
                            Annotations& annotations, Observer& observer, Faults& faults) {
  Outcome& outcome = workspace_->outcome;
  outcome.routines_reached.clear();
  outcome.followed_all = outcome.pairs_calls = true;
  outcome.work = 0;

  const int64_t step = contract.entry_alignment;
  const int64_t lowest_residue = -contract.return_bytes() & (step - 1);
  for (int64_t modulus = step, residue = lowest_residue; residue < modulus;) {
    const int64_t wanted = RunFromResidue(
        {program, contract, annotations, observer, faults, *workspace_}, modulus, residue);
    modulus = std::max(modulus, wanted);
    residue = wanted != 0 ? lowest_residue : residue + step;
  }
  return outcome;
}

}  // namespace trampc::machine
