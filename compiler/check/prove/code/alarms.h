// The cases in which something may be wrong. A proof shows that there are none.
#pragma once

#include <map>
#include <numeric>
#include <optional>
#include <set>
#include <string_view>
#include <tuple>
#include <vector>

#include "compiler/check/prove/cases/term_evaluator.h"

namespace trampc::prove {

// What an alarm is about, in terms that two specs share: a routine, a row of a view, and a word.
using Subject = std::tuple<uint32_t, std::string_view, uint32_t>;

struct Alarm {
  Span span;
  std::optional<Check> check;   // None if the model does not know what happens.
  std::string_view unmodelled;  // Then: what it leaves out.
  std::vector<Bool> whens;      // One for each time that it came up.

  std::vector<Subject> subjects;  // For each of those.

  Bool when() const {
    return std::accumulate(whens.begin(), whens.end(), Bool(false), std::bit_or());
  }
};

// One for each place and check, in the order in which they first came up.
class Alarms {
 public:
  void Add(Span span, Check check, Bool when) { Add({span, check}, when); }
  void AddUnmodelled(Span span, std::string_view what, Bool when) { Add({span, {}, what}, when); }

  // For what leaves a case with no code. No later alarm counts there.
  void Stop(Span span, Check check, Bool when) {
    Add(span, check, when);
    goes_on = Without(goes_on, when);
  }
  void Stop(Span span, const Failures& failures, Bool when) {
    AddUnmodelled(span, "so long a list", when & failures.too_long);
    Stop(span, Check::kEvaluation, when & failures.evaluation);
    Stop(span, Check::kBitOverflow, when & failures.bit_overflow);
    Stop(span, Check::kDisplacement, when & failures.displacement);
  }
  // Runs `work`, which evaluates what stands at `span`.
  void Watch(TermEvaluator& evaluator, Span span, Bool when, const auto& work) {
    Stop(span, evaluator.FailuresOf(work), when);
  }

  bool Heeds(Check check) const { return !ignored.contains(check); }

  std::set<Check> ignored;  // The machine need not ask these.
  std::vector<Alarm> all;
  Bool goes_on = true;
  Subject subject;  // Of those that are added now.

 private:
  void Add(const Alarm& alarm, Bool when) {
    if (when.is_false()) return;
    const auto [known, is_new] = indices_.try_emplace(
        {alarm.span.file, alarm.span.line, alarm.span.column, alarm.check, alarm.unmodelled},
        all.size());
    if (is_new) all.push_back(alarm);
    all[known->second].whens.push_back(when & goes_on);
    all[known->second].subjects.push_back(subject);
  }

  std::map<std::tuple<uint32_t, uint32_t, uint32_t, std::optional<Check>, std::string_view>, size_t>
      indices_;
};

}  // namespace trampc::prove
