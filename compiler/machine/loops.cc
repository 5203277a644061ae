// A loop is followed turn by turn, which is exact for one that counts. One that comes back to a
// state it has had, or takes too many turns, has its turns joined until they bring nothing new.
#include <algorithm>
#include <utility>

#include "compiler/machine/run.h"

namespace trampc::machine {
namespace {

// Enough for a turn for each word of the largest stack, or for 256 turns that each make a choice.
constexpr size_t kLoopBudget = Stack::kMostWords + 1;
constexpr size_t kCostOfChoice = kLoopBudget / 256;

bool IsSameState(const State& a, const State& b) {
  return !State(a).Absorb(b) && !State(b).Absorb(a);
}

}  // namespace

void CloseTurn(Run& run) {
  State& state = run.state();
  // Code out of line jumps back too, but no path does so twice.
  const JumpBack jump = {run.now.offset, run.path.position.offset};
  const auto taken = std::ranges::lower_bound(state.jumps_back, jump);
  if (taken == state.jumps_back.end() || *taken != jump) {
    state.jumps_back.insert(taken, jump);
    return;
  }

  Loop& loop = run.workspace.loops[jump];
  const bool made_choice = std::exchange(loop.choices, run.choices) != run.choices;
  loop.cost += made_choice ? kCostOfChoice : 1;
  if (loop.cost <= kLoopBudget) {
    // Comparing only at the powers of two of the cost keeps a long loop cheap.
    if (!made_choice && (loop.cost & (loop.cost - 1)) > 1) return;
    run.Charge(3 * state.words());
    const auto latest = loop.latest.find(state.shape);
    if (latest == loop.latest.end() || !IsSameState(latest->second, state)) {
      loop.latest = {{state.shape, state}};
      return;
    }
  } else {
    run.Charge(2 * state.words());
    const auto [latest, is_new] = loop.latest.try_emplace(state.shape, state);
    const bool moves_rsp = is_new && loop.latest.size() > Paths::kMostShapes;
    if (moves_rsp) run.outcome.followed_all = false;
    if (!moves_rsp && (is_new || latest->second.Absorb(state))) {
      state = latest->second;
      return;
    }
  }
  if (made_choice) {
    run.Doubt("this loop is not known to end");
  } else {
    run.Fail(Check::kPairing, "this loop never ends, so the trampoline never returns");
  }
  run.End();
}

}  // namespace trampc::machine
