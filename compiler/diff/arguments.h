// Does the new code give a routine, the body or the caller the values that the old code gave? Rule
// 4 of comparer.h.
#pragma once

#include <optional>
#include <set>
#include <span>
#include <tuple>

#include "compiler/diff/given.h"

namespace trampc::diff {

// For each call of a run, the number by which both runs know its result. If empty, all are alike.
using ResultNames = std::span<const uint32_t>;

// A byte of a trace, in terms that two traces share: it, or what it was made from and by adding
// what.
using ByteName = std::tuple<machine::Byte, machine::Byte, int64_t>;
ByteName NameOf(machine::Byte byte, const machine::Trace& trace, ResultNames names);

struct Loss {
  Register reg = kNoRegister;
  std::string name;                 // Of a place that is read, if there is no register.
  std::optional<int64_t> distance;  // From the address that it holds.
  machine::Word was;
  machine::Word now;
};

class ArgumentComparison {
 public:
  using Call = machine::Trace::Call;
  using Delivery = machine::Trace::Delivery;

  // Both must have run.
  ArgumentComparison(const Side& before, const Side& after);

  // `now` may be a call of either side.
  std::optional<Loss> FindLoss(size_t old_call, const Side& side, const Call& now);
  std::optional<Loss> FindLoss(const Delivery& was, const Delivery& now);
  // "X in rsi, and got Y".
  std::string Describe(const Loss& loss, const Call* was = nullptr,
                       const Call* now = nullptr) const;

  std::vector<uint32_t> old_names;
  std::vector<uint32_t> new_names;
  bool met_unknown = false;  // Two values were taken to be the same, as nothing is known of either.

 private:
  bool Matters(machine::Byte byte) const;
  bool Compare(const machine::Word& was, const machine::Word& now, int64_t bytes = 8);
  bool CompareSlots(int64_t was, int64_t now);
  bool CompareRegister(Register id);

  const Side& old_;
  const Side& new_;
  const bool has_read_garbage_;  // So any value of the old code that has no name may be that.
  std::vector<std::vector<Given>> given_;  // For each old call.
  // Of the comparison under way.
  const Side* side_ = nullptr;
  const Call* was_ = nullptr;
  const Call* now_ = nullptr;
  std::set<std::pair<int64_t, int64_t>> followed_;
  Loss loss_;
};

}  // namespace trampc::diff
