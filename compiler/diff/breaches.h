// Which faults does the new code have that the old code did not? Rule 2 of comparer.h.
#pragma once

#include <set>

#include "compiler/diff/frames.h"
#include "compiler/diff/side.h"

namespace trampc::diff {

class Breaches {
 public:
  // Both must have run.
  Breaches(Side& before, const Side& after, const FrameComparison& frames);

  // Did the old code have a fault that explains why a routine now gets other values, or is called
  // on other paths?
  bool ExplainOtherCalls() const;
  // Leaves out those that `differences` already tell of.
  void AddNew(Differences& differences) const;

 private:
  struct Breach {
    const Fault* fault = nullptr;
    machine::Address routine;          // If it arose at a call.
    const Promise* promise = nullptr;  // If it arose at a claim.
    std::string subject;

    auto key() const { return std::tie(subject, routine, fault->explanation.place); }
  };

  static std::vector<Breach> Collect(const Side& side);
  static bool Outnumbers(const Breach& breach, const std::vector<Breach>& own,
                         const std::vector<Breach>& others);

  const Side& before_;
  const FrameComparison& frames_;
  std::vector<Breach> old_;
  std::vector<Breach> new_;
  std::set<Check> left_to_luck_;  // The old code passed them, where it did, by its layout alone.
};

}  // namespace trampc::diff
