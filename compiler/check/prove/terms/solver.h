// Asks CaDiCaL whether a Bool can be true. Effort is counted in conflicts, so answers repeat.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "compiler/check/prove/terms/number.h"

namespace trampc::prove {

// A value for every unknown. Those that did not matter are false.
class Model {
 public:
  explicit Model(std::vector<uint32_t> true_unknowns) : true_unknowns_(std::move(true_unknowns)) {}

  bool Holds(Bool truth);
  int64_t ValueOf(Number number);

 private:
  std::vector<uint32_t> true_unknowns_;  // In order.
  size_t next_unknown_ = 0;
  std::vector<uint8_t> values_{0};  // Of the gates so far.
};

class Solver {
 public:
  explicit Solver(int64_t conflicts, const Circuit& circuit = Circuit::Current());
  ~Solver();

  void Assume(Bool fact);
  // Each "yes" gives a value to every gate that was ever asked about. This starts anew from the
  // facts, which is quicker if the next questions are about other gates.
  void Unload();

  // Nothing if the goal cannot hold along with the facts. Throws OutOfEffort.
  std::optional<Model> Find(Bool goal);
  // Whether the goal can hold; nothing if that is not soon seen.
  std::optional<bool> AskBriefly(Bool goal);
  // Can any of the goals hold? A new solver is asked, which has only the gates that they and the
  // facts read, and so is quicker at each step. This may be called on any thread, while no gate is
  // added. It adds to `conflicts_used`, which the caller must Spend().
  bool AskApart(std::span<const Bool> goals, int64_t& conflicts_used) const;
  int64_t conflicts_left() const;
  // Throws OutOfEffort.
  void Spend(int64_t conflicts);

  // These only simplify terms, so they give up early, and then say what is safe. False means that
  // the goal cannot hold where all of `context` does.
  bool May(Bool goal, std::span<const Bool> context = {});
  Integer Most(Number number, std::span<const Bool> context = {});
  // Each value that a number of 64 bits has there, and when. Nothing if they are more than `most`.
  std::optional<Valuation> FewValues(Number number, size_t most, std::span<const Bool> context);

 private:
  enum class Answer : uint8_t { kNo, kYes, kNone };
  struct Engine;
  // What is known of a goal: it was possible somewhere, or it is not in any of these contexts.
  struct Known {
    bool was_possible = false;
    std::vector<std::vector<Bool>> excluding;
  };

  Answer Ask(std::span<const Bool> goals, int64_t most_conflicts);
  int Load(Bool truth);
  Model ReadModel();

  const Circuit& circuit_;
  std::unique_ptr<Engine> engine_;
  std::vector<int> variables_;  // For each gate; 0 until the solver has it.
  int variable_count_ = 0;
  std::vector<Bool> facts_;
  std::deque<Model> models_;
  std::unordered_map<uint32_t, Known> known_;
};

}  // namespace trampc::prove
