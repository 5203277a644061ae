// In a frame with an `entry` line, the register through which a slot is reached depends on the code
// before it. So the emitter follows where each register points, as compiler/instantiate/bases.h
// does. This writes that code. It also works out what may happen for any inputs, so that it can
// leave out the registers that never point into the frame, and the bases that are never chosen.
#pragma once

#include <array>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "backend_x86/emitter/instruction_writer.h"

namespace trampc::emitter {

// At one place in the code, for all inputs.
struct PossibleBases {
  struct Base {
    std::set<int> sections;  // Those into which it may point.
    bool is_sure = false;    // It does point into the one.

    bool operator==(const Base&) const = default;
  };

  static PossibleBases AtEntry();
  // Adds the other's possibilities.
  void Join(const PossibleBases& other);
  bool operator==(const PossibleBases&) const = default;

  bool may_be_reached = false;
  bool may_be_unreached = false;
  std::array<Base, kGeneralRegisters> of;
};

class BaseTracker {
 public:
  // `heads` is what reaches each label and each loop, by statement. It grows from one writing of
  // the code to the next, until it is complete.
  BaseTracker(const Spec& spec, const SpecText& text, Definitions& definitions, ValueWriter& values,
              std::map<StatementId, PossibleBases>& heads);

  // The ways in which the slot may be reached, the best first. The last has no condition of its
  // own.
  std::vector<Place> WithBases(StatementId id, const Place& slot) const;

  // Each returns statements, and moves `possible` on.
  std::string DeclareLabel(int64_t label, Scope& scope) const;
  std::string PlaceLabel(StatementId id, const Scope& scope);
  std::string Enter();
  std::string Follow(StatementId id, const std::vector<Place>& operands, const Scope& scope);
  std::string Loop(StatementId id, const std::function<std::string()>& write);

  // For the labels that a jump goes back to.
  size_t kept_labels() const { return kept_labels_.size(); }

  PossibleBases possible;

 private:
  struct Effect;

  std::string FollowJump(StatementId id, const Place& label, const Scope& scope);
  std::vector<Effect> EffectsOf(const Instruction& instruction,
                                const std::vector<Place>& operands) const;
  std::string Apply(const std::vector<Effect>& effects, PossibleBases& after) const;
  std::string Point(Register id) const;

  const Spec& spec_;
  const SpecText& text_;
  Definitions& definitions_;
  ValueWriter& values_;
  std::map<StatementId, PossibleBases>& heads_;
  std::map<int64_t, StatementId> placed_at_;  // By label.
  std::map<int64_t, size_t> kept_labels_;
  bool jumps_indirectly_ = false;
  size_t entries_seen_ = 0;
};

}  // namespace trampc::emitter
