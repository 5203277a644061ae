// The machine's state on terms. It stands for all the paths, of all cases, that are at one place.
#pragma once

#include <map>
#include <vector>

#include "compiler/check/prove/machine/words.h"

namespace trampc::prove {

// Each word of the state is a cell. Those of the stack and of `shares` follow these.
namespace cell {
constexpr size_t kLanes = 8;
constexpr size_t Of(Register id, size_t lane = 0) {
  return IsGeneral(id) ? size_t{id} : kGeneralRegisters + kLanes * (id - kXmm0) + lane;
}
enum : uint16_t {
  kFlags = Of(kRip),
  kTested,
  kTestedRegister,
  kControls,
  kX87Depth,
  kGate,
  kOperand,  // The words of the memory that the current instruction names.
  kFixed = kOperand + kLanes
};
// Each leaf of these must be a constant that stands for something, never a term of the same value.
constexpr bool HoldsCode(size_t cell) {
  return cell == kFlags || cell == kTestedRegister || cell == kX87Depth;
}
}  // namespace cell

// As in machine::Duties.
enum class Duty : uint8_t {
  kPastBody,
  kOverridden,
  kUntestedVerdict,
  kOvershoot,
  kOwed,
  kForbidden,
  kGated,
  // The rules know nothing of a number with many values, which each case does know. So a word or
  // the flags may be unknown only here, and then no run of the case need come this way.
  kVagueWord,
  kVagueFlags,
  kVagueWay,
  kReturnedZero  // For a watcher: the token of that name, or the verdict, is zero.
};

struct PathState {
  Bool& operator[](Duty duty) { return Of(duty, 0); }
  Bool& Of(Duty duty, size_t whose) { return duties[{duty, whose}]; }
  Bool is_before_body() { return !((*this)[Duty::kPastBody] | (*this)[Duty::kOverridden]); }

  // What a routine returns is an unknown too, so in one case and one run, one path is taken.
  Bool is_taken;
  Bool is_possible;  // Some run of the case takes it.
  std::vector<WordId> cells;
  Number released;
  std::map<std::pair<Duty, size_t>, Bool> duties;
};

class Paths {
 public:
  explicit Paths(Words& words) : words_(words) {}

  size_t AddCell(WordId at_entry) {
    entry.cells.push_back(at_entry);
    return entry.cells.size() - 1;
  }
  WordId& At(size_t cell) {
    Fill(now);
    return now.cells[cell];
  }
  WordId Get(size_t cell) { return words_.Restrict(At(cell), context); }

  // Does each on the paths where the condition is so, and then joins them.
  void Split(Bool condition, const auto& then, const auto& otherwise) {
    Split(condition, condition, !condition, then, otherwise);
  }
  void When(Bool condition, const auto& then) {
    Split(condition, then, [] {});
  }
  // For a condition that only a run decides: each way is possible where its `may` holds.
  void Split(Bool condition, Bool may_hold, Bool may_fail, const auto& then,
             const auto& otherwise) {
    if (condition.is_true() || std::ranges::count(context, condition) > 0) return then();
    if (condition.is_false() || std::ranges::count(context, !condition) > 0) return otherwise();
    PathState other = now;
    Narrow(condition, may_hold, then);
    std::swap(now, other);
    Narrow(!condition, may_fail, otherwise);
    Join(condition, std::move(other), now);
  }
  // As When, for work that changes no state.
  void Under(Bool condition, const auto& look) {
    const std::tuple before(now.is_taken, now.is_possible, looks_under);
    looks_under &= condition;
    if (!(now.is_taken & condition).is_false()) Narrow(condition, condition, look);
    std::tie(now.is_taken, now.is_possible, looks_under) = before;
  }

  // Two sets of paths meet at a label.
  void Meet(PathState arriving, PathState& there, bool waives_unwritten = false);
  void End() { now.is_taken = now.is_possible = false; }

  PathState entry;
  PathState now;
  std::vector<Bool> context;  // All of these hold here.
  Bool looks_under = true;    // The conditions of the calls of Under() that have not ended.

 private:
  void Fill(PathState& state) const {
    if (state.cells.size() < entry.cells.size())
      state.cells.insert(state.cells.end(), entry.cells.begin() + std::ssize(state.cells),
                         entry.cells.end());
  }
  void Narrow(Bool condition, Bool is_possible, const auto& work) {
    const size_t outer = context.size();
    AppendConjuncts(condition, context);
    now.is_taken &= condition;
    now.is_possible &= is_possible;
    work();
    context.resize(outer);
  }
  WordId Excuse(WordId word, WordId other, Bool has_other);
  void Join(Bool condition, PathState then, PathState& otherwise);

  Words& words_;
};

}  // namespace trampc::prove
