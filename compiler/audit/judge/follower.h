// Keeps each path of audited code in step with a script, and remembers how the path went.
//
// A path's marks are *positions*: a point of the script, and the answers that the code's own
// branches have given to the script's questions. At a call, the answers lead from that point to the
// step that is due. So the code may test when and how it likes, but not less than the script does.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "compiler/audit/judge/script.h"

namespace trampc::audit {

// A call or a branch that a path has passed.
struct Turn {
  enum class Kind : uint8_t { kCall, kTaken, kNotTaken };
  Kind kind = Kind::kCall;
  uint32_t offset = 0;
  uint32_t step = Script::kNowhere;  // Of a call.
};

class Follower {
 public:
  using Fits = std::function<bool(const Script::Step&)>;

  struct Match {
    uint32_t step = Script::kNowhere;    // One that is due, and fits.
    uint32_t missed = Script::kNowhere;  // One that is due on some path, and does not.
    uint32_t position = 0;               // Of that path.
    bool is_ambiguous = false;           // Steps with different claims fit.
    bool passes_blind_test = false;      // A test with no question chose among the steps.
    bool leaves_script = false;          // The spec's own code was not followed that far.
  };

  // With no script, or one that is not whole, it only remembers.
  void Begin(const Script* script, machine::State& state);
  void Branch(machine::State& state, const isa::Condition& condition, bool holds, uint32_t offset);
  // Among steps that fit, one at `offset` of the spec's code comes first.
  Match FindDue(const machine::State& state, const Fits& fits, uint32_t offset);
  // The code makes the call of that step, or of none.
  void Call(machine::State& state, uint32_t step, uint32_t offset);

  // Where paths have met, the one that has done most stands for them.
  uint32_t LongestOf(const machine::State& state) const;
  std::vector<Turn> PathTo(uint32_t position) const;

 private:
  struct Position {
    uint32_t way = Script::kNowhere;  // 2 * a step + which of its ways; none once it is astray.
    uint64_t answered = 0;            // A bit for each question.
    uint64_t zero = 0;
    uint32_t before = 0;
    uint32_t turns = 0;
    Turn turn;
  };

  void Advance(machine::State& state, Turn turn, const auto& change);
  bool ListDue(const Position& position);

  const Script* script_ = nullptr;
  std::vector<Position> positions_;
  std::vector<uint32_t> due_;
  std::vector<uint32_t> seen_;
};

}  // namespace trampc::audit
