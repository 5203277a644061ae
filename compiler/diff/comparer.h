// Compares two specs on one case. Where the old spec accepts the case, these are breaks:
//
// 0. The new spec refuses it, or does not compile for it. Growth past an unchanged `max_size` is
//    only a note.
// 1. A promise of a view or an extern moves, changes or goes away (calls.cc). Or the code
//    asks more of its caller, or promises it or the body less (callers.cc).
//
// The other rules go by what the bytes do on the machine. No new waiver or `assume` counts, and the
// new code is held to the old `passes`, `shares`, alignment and red zone. Equal bytes in equal
// frames pass them.
//
// 2. The new code has a fault that the old does not, by check or promise, routine and place
//    (breaches.cc). Not so if the promise or the routine is new, for a mere read of what is spoiled
//    or unwritten, or for what the old spec left to luck in this case: a `stack_alignment` that it
//    waives, and all that it waives if its code leaves a slot under a waiver, or if the frame
//    changes under code that has a waived fault.
// 3. For some outcome of the run-time tests, the new code makes fewer calls like one of the old: of
//    that routine or the body, on that side of the body, with those arguments. Or what a routine
//    returns no longer decides such a call (routines.cc). Tests of one value are one test; where
//    the values are not known, a call that may be made, or must be, has to stay so.
// 4. What a call is given (given.cc), or what its routine `reads`, holds another value; or the body
//    is entered elsewhere; or the caller gets another rax. Each byte that means something must be
//    the same; an address in the frame is, if its slot is (arguments.cc).
//
// Where a fault of the old code is mended or left to luck, rules 3 and 4 ask only that each routine
// is still called on some path. Faults of `stack_alignment`, `callee_saved` and `pairing` change no
// call, so they excuse nothing else.
//
// 5. Inputs and fields that only the new spec has are left out for the old. What they make the new
//    spec refuse is no break, and the calls for hooks that set such a field are not compared. So
//    too for hooks that the old spec cannot take at all; as the others then have new company, only
//    faults, promises that move, calls that go and values that no old company would bring are
//    breaks. Beside a new input, owners may have
//    other numbers.
#pragma once

#include <vector>

#include "compiler/diff/conditions.h"
#include "compiler/diff/frames.h"
#include "compiler/diff/side.h"

namespace trampc::diff {

// Topics that are treated apart when differences are gathered.
inline constexpr const char* kCodeTopic = "code";
inline constexpr const char* kGrowthTopic = "growth";

struct Comparison {
  enum class Takers : uint8_t { kNeither, kBoth, kOld, kNew, kOwnInput };

  Takers takers = Takers::kNeither;
  bool is_visible = false;  // `emit` gives two results.
  Differences differences;
  std::string doubt;       // Why a break may have gone unseen, or "".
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
  bool FindOwnInputs(Side& side, const Case& input, Differences& differences);
  void CompareWithNewInputs(Comparison& comparison);
  void CompareWithNewHooks(const Case& input, Comparison& comparison);
  std::optional<Comparison> CompareOldHooks(const Case& input, std::optional<size_t> stand_in,
                                            bool only_reach);
  std::vector<Difference> FindValuesChangedByNewHooks(const Case& input);
  void CompareRuns(bool only_reach, Comparison& comparison);
  void CompareOneTaker(bool taker_is_old, Differences& differences);
  void AddWhatOnlyOneHas(bool taker_is_old, const std::string& cause, Differences& differences);
  void CompareInstances(Comparison& comparison);
  bool HaveSameCode() const;
  bool LimitDecides() const;
};

}  // namespace trampc::diff
