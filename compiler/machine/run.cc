#include "compiler/machine/run.h"

#include <fmt/format.h>

#include <stdexcept>
#include <utility>

#include "compiler/source/limits.h"

namespace trampc::machine {

void Run::Charge(size_t work) {
  outcome.work += work;
  if (outcome.work <= limits::kMachineSteps) return;
  throw std::length_error(fmt::format(
      "code whose instructions, and words of stack copied at its jumps and calls, pass {}",
      limits::kMachineSteps));
}

Path Run::CopyPath() {
  ++choices;
  Charge(state().words());
  Path copy{path.position, workspace.paths.NewState()};
  *copy.state = state();
  return copy;
}

void Run::SetPathAside() {
  if (std::exchange(has_ended, false)) {
    ++choices;
    return workspace.paths.Recycle(std::move(path.state));
  }
  Charge(state().words() / 2);
  if (workspace.paths.Park(std::move(path))) return;
  outcome.followed_all = false;
  Doubt([] {
    return fmt::format(
        "paths meet after this with rsp in over {} places, so only some were followed",
        Paths::kMostShapes);
  });
}

bool Run::Knows(int64_t modulus) {
  if (modulus <= state().shape.modulus) return true;
  wanted_modulus = modulus;
  End();
  return false;
}

}  // namespace trampc::machine
