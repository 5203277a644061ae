// Compares two specs on one case.
#pragma once

#include <vector>

#include "compiler/diff/conditions.h"
#include "compiler/diff/frames.h"
#include "compiler/diff/side.h"

namespace trampc::diff {

// Topics that are treated apart when differences are gathered.
inline constexpr const char* kCodeTopic = "code";
inline constexpr const char* kGrowthTopic = "growth";
inline constexpr const char* kCallerTopic = "caller";

struct Comparison {
  enum class Takers : uint8_t { kNeither, kBoth, kOld, kNew, kOwnInput };

  Takers takers = Takers::kNeither;
  bool is_visible = false;  // `emit` gives two results.
  Differences differences;
  TraitValues old_traits;  // Empty for a spec that refuses the case.
  TraitValues new_traits;
};

struct Sample {
  Case input;
  Comparison comparison;
};

// Reuse one for many cases, on one thread.
class Comparer {
 public:
  // Cases are those of `shared`.
  Comparer(const Spec& shared, const Spec& old_spec, const Spec& new_spec);

  Comparison Compare(const Case& input);

  // These show the last case.
  Side before;
  Side after;
  FrameComparison frames;
  const TraitList old_traits;
  const TraitList new_traits;

 private:
  bool FindOwnInputs(const Case& input, Differences& differences);
  void CompareOneTaker(bool taker_is_old, Differences& differences);
  void CompareInstances(Comparison& comparison);
  void CompareCallers(Differences& differences);
  bool HaveSameCode() const;
  bool LimitDecides() const;
};

}  // namespace trampc::diff
