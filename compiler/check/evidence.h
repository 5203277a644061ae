// Runs cases on their real bytes, and gathers what they show.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <tuple>

#include "compiler/check/check.h"
#include "compiler/check/examiner.h"

namespace trampc {

struct FaultKey {
  Span span;  // None if it is waived: a known quirk needs one example, wherever that lies.
  Check check;
  uint64_t waivers;  // Those that cover it.

  bool operator<(const FaultKey& other) const {
    return std::tie(span.file, span.line, span.column, check, waivers) <
           std::tie(other.span.file, other.span.line, other.span.column, other.check,
                    other.waivers);
  }
};

// The lightest cases that showed each fault, by weight.
using Witnesses = std::map<FaultKey, std::map<size_t, Case>>;

// Use one on one thread at a time.
class Evidence {
 public:
  struct Shown {
    bool is_allowed = false;  // It meets every `require` and `assume`. If not, it was not run.
    bool has_unwaived_fault = false;
    bool has_bound = false;
    bool has_code = false;  // examiner() shows its instance.
  };

  explicit Evidence(const Spec& spec) : spec_(spec), examiner_(spec) {}

  Shown Examine(const Case& input);
  // Moves all that `other` has gathered to this.
  void Absorb(Evidence& other);

  // Has a case failed the check while the waiver's condition held?
  bool HasFired(size_t waiver, Check check) const {
    return waiver < 64 && (fired_[static_cast<size_t>(check)] >> waiver & 1) != 0;
  }
  bool HasUnwaivedFault() const;
  // With shrunk witnesses. None is marked as waived yet.
  std::vector<Finding> Findings() const;
  // The simplest case that is allowed, if any was seen.
  std::optional<Case> SimplestCase();

  uint64_t cases() const { return cases_; }
  Examiner& examiner() { return examiner_; }
  const Faults& last_faults() const { return faults_; }

  // What the machine could not follow, and whatever else keeps the result from being exhaustive.
  std::set<std::string> bounds;

 private:
  void Keep(const FaultKey& key, size_t weight, const Case& input);

  const Spec& spec_;
  Examiner examiner_;
  Faults faults_;
  uint64_t cases_ = 0;
  std::array<uint64_t, kCheckNames.size()> fired_ = {};
  Witnesses witnesses_;
  std::optional<Case> first_case_;
};

}  // namespace trampc
