// The cases that stand for every configuration of a spec. docs/design/coverage.md says why they do.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <vector>

#include "compiler/check/group_plan.h"
#include "compiler/check/independence.h"

namespace trampc {

struct Batch {
  enum class Purpose : uint8_t {
    kHooks,  // The cases of one hook context. They share a frame, and may be too long to accept.
    kSignature,  // One case.
    kFrame,      // One case, of which only the frame may be new.
    kEncoding,   // One case, for features that change only the bytes.
  };
  Purpose purpose;
  std::span<const Case>
      cases;  // Their addresses are symbols. Copy any that must outlive the visit.
};

class Plan {
 public:
  // The spec must outlive the plan. Throws std::length_error for one that is past a limit.
  explicit Plan(const Spec& spec, const Effort& effort = {});

  // A setting is one choice of the scalars that matter. Threads may visit different ones at once.
  size_t settings() const { return settings_.size(); }
  // Returns the bounds that only the visit could find. Of a group in `only_smallest`, each context
  // gives just its smallest lists.
  Bounds ForEachBatch(size_t setting, const std::function<void(const Batch&)>& visit,
                      std::array<bool, kGroups> only_smallest = {}) const;
  const Survey& survey(size_t setting) const { return settings_[setting].survey; }
  const Separation& separation(size_t setting) const { return settings_[setting].separation; }

  // If these and those of every visit are empty, the cases stand for every input that is allowed.
  const Bounds& bounds() const { return bounds_; }
  // Could evaluating a `require` fault?
  bool has_fallible_rule() const;

 private:
  struct ScalarSetting {
    Case scalars;
    std::vector<uint32_t> choices;
    Survey survey;
    bool is_dominated = false;  // Another setting differs only in a result that asks for more.
    Separation separation;
    std::array<const std::vector<Context>*, kGroups> contexts = {};
  };
  class Visit;

  void ChooseSettings();
  void ChooseLists();
  void ChooseResults();
  void Decide(Case& scalars, std::vector<uint32_t>& choices, Evaluator& evaluator);
  void MarkDominated();
  size_t full_settings() const;
  size_t share() const { return effort_.cases / full_settings(); }

  const Spec& spec_;
  Effort effort_;
  Traits traits_;
  Case base_;
  Bounds bounds_;
  bool must_encode_ = false;
  std::vector<std::vector<Value>> candidates_;  // By input; empty for a list.
  std::vector<ScalarSetting> settings_;
  std::set<std::map<uint32_t, uint32_t>> distinct_;
  size_t decisions_ = 0;
  std::array<std::map<GroupUse, std::vector<Context>>, kGroups> group_plans_;
};

}  // namespace trampc
