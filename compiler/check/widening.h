// What makes one run stand for many: see docs/design/coverage.md.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <tuple>

#include "compiler/instantiate/instance.h"
#include "compiler/machine/machine.h"

namespace trampc {

// One for each statement.
struct Widening {
  uint32_t spoil_at_begin = 0;  // A bit for each general register, and for xmm0 to xmm15.
  uint32_t spoil_between = 0;   // Before each turn of a loop.
  uint32_t spoil_at_end = 0;
  bool joins_turns = false;  // Every turn starts from what any turn may leave.
};

// The states at the top and at the end of each loop that joins its turns, over several runs.
struct LoopStates {
  struct Ends {
    std::optional<machine::State> top;
    std::optional<machine::State> end;
  };
  // By statement, and by all that two states must share to be joined.
  std::map<std::tuple<StatementId, machine::Shape, size_t>, Ends> by_loop;
  bool changed = false;
};

// Does what the pauses of an instance's program stand for. `widenings` may be empty.
class Widener : public machine::Observer {
 public:
  Widener(const Instance& instance, std::span<const Widening> widenings, LoopStates& loops,
          Faults& faults)
      : instance_(instance), widenings_(widenings), loops_(loops), faults_(faults) {}

  void Pause(uint32_t id, machine::State& state) override;

 private:
  void JoinTurns(uint32_t id, machine::State& state);

  const Instance& instance_;
  std::span<const Widening> widenings_;
  LoopStates& loops_;
  Faults& faults_;
  std::set<std::pair<StatementId, int64_t>> entered_;  // Each loop, and where rsp was.
};

}  // namespace trampc
