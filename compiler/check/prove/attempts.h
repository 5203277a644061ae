// What the proofs of `check` and `diff` share: how far they try, and how they settle an alarm.
#pragma once

#include <functional>
#include <set>
#include <string>

#include "compiler/check/prove/code/alarms.h"
#include "compiler/check/prove/effort.h"

namespace trampc::prove {

struct Proof {
  bool is_complete = false;  // It covers every case, and `bounds` is empty.
  // How it falls short, in words. Each names its line, if it has one.
  std::set<std::string> bounds;
};

// Runs a case on the real bytes. Returns whether that shows what the proof is looking for.
using Replay = std::function<bool(const Case&)>;

struct Question {
  const Spec* spec;
  Alarm alarm;
  Bool is_excused;         // The alarm does not count in these cases.
  std::string_view topic;  // What is to be shown, if the alarm has no check for that.
};

class Attempt {
 public:
  Attempt(const Spec& inputs, const Sizes& sizes, Reach reach, const Effort& effort)
      : stops_at_first_(effort.stops_at_first),
        circuit_(effort.gates),
        solver(effort.conflicts),
        unknowns(inputs, solver, sizes, reach) {}

  // Is there a case with `goal` for which `replay` holds? Nothing if no case has `goal`.
  std::optional<bool> Find(Bool goal, const Replay& replay);
  // For each alarm, shows that no case has it, or replays one that has. Those that have it are left
  // out from then on.
  void Settle(const std::vector<Question>& questions, const Replay& replay,
              const Progress& progress);

 private:
  void Exclude(const Question& question, const std::vector<Bool>& goals, const Replay& replay);

  bool stops_at_first_;
  Circuit circuit_;
  NumberTable numbers_;

 public:
  Solver solver;
  Unknowns unknowns;
  std::set<std::string> bounds;
};

// Calls `prove` on attempts of less and less reach, until one stays within the effort.
Proof TryToProve(const Spec& inputs, const std::function<Sizes()>& measure, const Effort& effort,
                 const std::function<void(Attempt&)>& prove);

}  // namespace trampc::prove
