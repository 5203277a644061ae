#include "compiler/diff/routines.h"

#include <fmt/format.h>

#include <numeric>

#include "compiler/diff/arguments.h"
#include "compiler/diff/truths.h"
#include "compiler/machine/limits.h"

namespace trampc::diff {
namespace {

using TracedCall = machine::Trace::Call;

bool IsSameRoutine(const TracedCall& a, const TracedCall& b) {
  // A hook is not the body, even in a case that gives both one address.
  const bool has_extern = !a.claims.empty() || !b.claims.empty();
  if (a.is_body() != b.is_body() && has_extern) return false;
  return (a.is_body() && b.is_body()) || a.routine.address == b.routine.address;
}

// How much further into the body `now` goes. It is 0 unless both go by the same address.
int64_t ShiftIntoBody(const TracedCall& was, const TracedCall& now) {
  const machine::Address from = was.routine.address;
  const machine::Address to = now.routine.address;
  const auto shift = static_cast<int64_t>(static_cast<uint64_t>(to.number) - from.number);
  const bool are_known = from != machine::Address{} && to != machine::Address{};
  const bool is_near =
      from.symbol != 0 || (shift > -machine::kFarthestEntry && shift < machine::kFarthestEntry);
  return was.is_body() && now.is_body() && are_known && from.symbol == to.symbol && is_near ? shift
                                                                                            : 0;
}

bool HasName(const machine::Trace::Test& test) {
  return std::ranges::all_of(test.value, &machine::Byte::has_identity);
}

// When one run makes each of its calls.
struct Reach {
  std::vector<Truth> calls;
  std::vector<Truth> deliveries;
  Truth ends = Truths::kNever;                // Not always, if a loop is not known to end.
  std::multimap<uint32_t, uint32_t> sources;  // From a test to the results that it looks at.
};

class RoutineComparison {
 public:
  RoutineComparison(const Side& before, const Side& after, bool only_reach)
      : old_(before), new_(after), only_reach_(only_reach), arguments_(before, after) {}

  // Where the new code adds a call like one that was there, either may be the old one.
  void CompareAll(bool from_the_end) {
    Pair(from_the_end);
    arguments_.met_unknown = false;
    // Tests of unknown values are taken to be the same if both runs make the same ones.
    const auto unknown = [](const Side& side) {
      std::vector<std::pair<isa::FlagSet, uint64_t>> tests;
      for (const machine::Trace::Test& test : side.trace().tests) {
        if (!HasName(test)) tests.emplace_back(test.flags, test.value.bits().unknown);
      }
      return tests;
    };
    const bool are_alike = unknown(old_) == unknown(new_);
    old_reach_ = FindReach(old_, arguments_.old_names, are_alike);
    new_reach_ = FindReach(new_, arguments_.new_names, are_alike);
    bool is_one_for_one = true;
    for (size_t i = 0; i < was_.size(); ++i) {
      const uint32_t twin = twins_[i];
      is_one_for_one &= twin != kNoIndex && old_reach_.calls[i] == new_reach_.calls[twin] &&
                        Gives(i, new_, now_[twin]);
    }
    for (size_t i = 0; !is_one_for_one && i < was_.size(); ++i) Compare(i);
    if (!only_reach_) CompareDeliveries();
    for (size_t i = 0; i < now_.size(); ++i) {
      if (arguments_.new_names[i] < was_.size() || now_[i].is_body()) continue;
      const std::string name = new_.NameOf(now_[i]);
      found.Add({"call added", name, Impact::kCompatible,
                 fmt::format("a call of `{}` is added", name), SpanOf(new_, now_[i])});
    }
  }

  bool met_unknown() const { return arguments_.met_unknown || !unknown_tests_.empty(); }
  bool is_breaking() const {
    return std::ranges::count(found.all, Impact::kBreaking, &Difference::impact) > 0;
  }

  Differences found;

 private:
  bool Gives(size_t old_call, const Side& side, const TracedCall& call) {
    return IsSameRoutine(was_[old_call], call) &&
           (only_reach_ || (was_[old_call].follows_body == call.follows_body &&
                            ShiftIntoBody(was_[old_call], call) == 0 &&
                            !arguments_.FindLoss(old_call, side, call)));
  }

  void Pair(bool from_the_end) {
    twins_.assign(was_.size(), kNoIndex);
    std::vector<uint32_t> names(now_.size());
    std::iota(names.begin(), names.end(), was_.size());
    const auto nth = [&](size_t n, size_t size) { return from_the_end ? size - 1 - n : n; };
    for (const bool is_picky : {true, false}) {
      for (size_t n = 0; n < was_.size(); ++n) {
        const size_t i = nth(n, was_.size());
        for (size_t m = 0; twins_[i] == kNoIndex && m < now_.size(); ++m) {
          const size_t j = nth(m, now_.size());
          if (names[j] < was_.size() ||
              !(is_picky ? Gives(i, new_, now_[j]) : IsSameRoutine(was_[i], now_[j])))
            continue;
          twins_[i] = j;
          names[j] = i;
        }
      }
    }
    arguments_.new_names = std::move(names);
    arguments_.old_names.resize(was_.size());
    std::iota(arguments_.old_names.begin(), arguments_.old_names.end(), 0);
  }

  Reach FindReach(const Side& side, ResultNames names, bool unknown_tests_are_alike) {
    const machine::Trace& trace = side.trace();
    Reach reach;
    std::vector<Truth> ways = {Truths::kAlways};
    const auto by_any = [&](const machine::Trace::Ways& some) {
      Truth truth = Truths::kNever;
      for (const uint32_t way : some) truth = truths_.Or(truth, ways[way]);
      return truth;
    };
    int64_t unknown = unknown_tests_are_alike ? 0 : std::ssize(tests_);
    for (const machine::Trace::Test& test : trace.tests) {
      std::vector<ByteName> value;
      for (const machine::Byte byte : test.value) value.push_back(NameOf(byte, trace, names));
      if (!HasName(test)) value = {{{}, {}, unknown++}};
      const uint32_t id = tests_.try_emplace({test.flags, value}, tests_.size()).first->second;
      if (!HasName(test)) unknown_tests_.insert(id);
      if (!HasName(test) && !unknown_tests_are_alike) unpaired_tests_.insert(id);
      for (const uint32_t call : test.sources) reach.sources.emplace(id, names[call]);
      Truth is_true = truths_.Of(id);
      if (test.flags == isa::kZero && test.value.is(machine::Tag::kToken)) {
        // A hook that was skipped has the verdict zero. One that opted in is free to have another.
        const TracedCall& maker = trace.calls[test.value.front().name()];
        is_true = maker.returns_verdict() && side.IsExcused(maker)
                      ? Truths::kNever
                      : truths_.And(is_true, by_any(maker.ways));
      }
      const Truth here = by_any(test.ways);
      ways.push_back(truths_.And(here, is_true));
      ways.push_back(truths_.And(here, truths_.Not(is_true)));
    }
    for (const TracedCall& call : trace.calls) reach.calls.push_back(by_any(call.ways));
    for (const machine::Trace::Delivery& it : trace.deliveries)
      reach.deliveries.push_back(by_any(it.ways));
    reach.ends = by_any(trace.exits);
    return reach;
  }

  // When there are at least 1, 2 and so on calls that give what `old_call` gave.
  std::vector<Truth> Count(size_t old_call, const Side& side, const Reach& reach) {
    std::vector<Truth> times;
    for (size_t i = 0; i < reach.calls.size(); ++i) {
      const TracedCall& call = side.trace().calls[i];
      if (side.IsExcused(call) || !Gives(old_call, side, call)) continue;
      if (&side == &old_ && Gives(i, old_, was_[old_call])) counted_.insert(i);
      times.push_back(Truths::kNever);
      for (size_t k = times.size(); k-- > 0;) {
        const Truth once_less = k == 0 ? Truths::kAlways : times[k - 1];
        times[k] = truths_.Or(times[k], truths_.And(reach.calls[i], once_less));
      }
    }
    std::erase(times, Truths::kNever);
    return times;
  }

  bool IsSkipped(Truth was, Truth now) {
    const auto may = [&](Truth truth) { return truths_.ForSome(unpaired_tests_, truth); };
    const auto may_miss = [&](Truth truth, const Reach& reach) {
      return may(truths_.And(reach.ends, truths_.Not(truth)));
    };
    const auto unpaired = [&](Truth truth) {
      return std::ranges::count_if(truths_.TestsIn(truth),
                                   [&](uint32_t test) { return unpaired_tests_.contains(test); });
    };
    return !truths_.Implies(may(was), may(truths_.Or(now, truths_.Not(new_reach_.ends)))) ||
           !truths_.Implies(truths_.And(may(was), may_miss(now, new_reach_)),
                            may_miss(was, old_reach_)) ||
           (AllLoopsEnd() && unpaired(now) > unpaired(was));
  }

  std::set<uint32_t> ResultsBehind(Truth truth, const Reach& reach) const {
    const std::set<uint32_t> tests = truths_.TestsIn(truth);
    std::set<uint32_t> results;
    for (const auto& [test, result] : reach.sources) {
      if (tests.contains(test)) results.insert(result);
    }
    return results;
  }

  // If one does not, how many of its turns were followed says nothing of the code.
  bool AllLoopsEnd() const {
    return old_reach_.ends == Truths::kAlways && new_reach_.ends == Truths::kAlways;
  }

  // Any of the old calls that are like `first` may be the one that changed.
  void ReportShortfall(size_t first, bool has_too_few) {
    for (size_t i = 0; i < was_.size(); ++i) {
      if (old_.IsExcused(was_[i]) || !Gives(first, old_, was_[i])) continue;
      if (twins_[i] == kNoIndex) {
        if (has_too_few) return Add("call removed", i, "a call of `{}` is gone");
        continue;
      }
      const TracedCall& twin = now_[twins_[i]];
      if (was_[i].follows_body != twin.follows_body) {
        return Add("call phase", i, "`{}` {} follows the call of the function's body",
                   twin.follows_body ? "now" : "no longer");
      }
      if (const int64_t shift = ShiftIntoBody(was_[i], twin); shift != 0)
        return Add("entry", i, "`{}` is entered {} bytes from where it was",
                   fmt::format("{:+}", shift));
      if (const std::optional<Loss> loss = arguments_.FindLoss(i, new_, twin))
        return Add("argument", i, "`{}` gets {}", arguments_.Describe(*loss, &was_[i], &twin));
    }
    Add("call skipped", first, "`{}` is skipped on a path that called it");
  }

  void Compare(size_t i) {
    if (counted_.contains(i) || old_.IsExcused(was_[i])) return;
    std::vector<Truth> was = Count(i, old_, old_reach_);
    const std::vector<Truth> now = Count(i, new_, new_reach_);
    if (!was.empty() && (only_reach_ || !AllLoopsEnd())) was.resize(1);
    for (size_t k = 0; k < was.size(); ++k) {
      if (k < now.size() && only_reach_) return;
      if (k == now.size() || IsSkipped(was[k], now[k])) return ReportShortfall(i, k == now.size());
      const std::set<uint32_t> heeded = ResultsBehind(now[k], new_reach_);
      const std::set<uint32_t> tested = ResultsBehind(was[k], old_reach_);
      // The latest is the one that the others lead up to.
      for (const uint32_t result : std::vector(tested.rbegin(), tested.rend())) {
        if (heeded.contains(result) || !AllLoopsEnd() || old_.IsExcused(was_[result])) continue;
        return Add("result ignored", i,
                   "whether `{}` is called no longer depends on what `{}` returns",
                   old_.NameOf(was_[result]));
      }
    }
  }

  void CompareDeliveries() {
    const std::vector<machine::Trace::Delivery>& olds = old_.trace().deliveries;
    const std::vector<machine::Trace::Delivery>& news = new_.trace().deliveries;
    for (size_t i = 0; i < olds.size(); ++i) {
      for (size_t j = 0; j < news.size(); ++j) {
        const Truth both = truths_.And(old_reach_.deliveries[i], new_reach_.deliveries[j]);
        // Tests that are not paired may be the same ones, and then both need never hold.
        if (both == Truths::kNever || !unpaired_tests_.empty()) continue;
        if (const std::optional<Loss> loss = arguments_.FindLoss(olds[i], news[j]))
          return found.Add({"argument", "caller", Impact::kBreaking,
                            "the caller gets " + arguments_.Describe(*loss),
                            SpanOf(new_, news[j])});
      }
    }
  }

  static Span SpanOf(const Side& side, const auto& event) {
    return side.instance().SourceOf(side.instance().code[event.part.id]).span;
  }

  void Add(const char* topic, size_t i, const char* format, const std::string& detail = "") {
    const std::string name = old_.NameOf(was_[i]);
    const bool is_gone = twins_[i] == kNoIndex;
    found.Add({topic, name, Impact::kBreaking, fmt::format(fmt::runtime(format), name, detail),
               is_gone ? SpanOf(old_, was_[i]) : SpanOf(new_, now_[twins_[i]]), is_gone});
  }

  const Side& old_;
  const Side& new_;
  const std::vector<TracedCall>& was_ = old_.trace().calls;
  const std::vector<TracedCall>& now_ = new_.trace().calls;
  const bool only_reach_;
  ArgumentComparison arguments_;
  std::vector<uint32_t> twins_;  // For each old call, the new one or kNoIndex.
  std::set<size_t> counted_;     // Old calls that were compared along with one like them.
  Truths truths_;
  std::map<std::pair<isa::FlagSet, std::vector<ByteName>>, uint32_t> tests_;
  std::set<uint32_t> unknown_tests_;
  std::set<uint32_t> unpaired_tests_;  // Of those: the other run has none that is the same.
  Reach old_reach_;
  Reach new_reach_;
};

}  // namespace

std::string CompareRoutines(const Side& before, const Side& after, bool only_reach,
                            Differences& differences) {
  RoutineComparison forward(before, after, only_reach);
  forward.CompareAll(false);
  std::optional<RoutineComparison> backward;
  if (forward.is_breaking() && after.trace().calls.size() > before.trace().calls.size())
    backward.emplace(before, after, only_reach).CompareAll(true);
  const RoutineComparison& best = backward && !backward->is_breaking() ? *backward : forward;
  for (const Difference& difference : best.found.all) differences.Add(difference);
  for (const TracedCall& call : before.trace().calls) {
    if (!call.is_body() && !before.ConventionOf(call).PlacesLike(DefaultConvention())) {
      return fmt::format(
          "`{}` does not follow System V, so only what its extern names was compared",
          before.NameOf(call));
    }
  }
  return best.met_unknown() ? "values that the code loads or computes, and then tests or passes to "
                              "a routine, were taken to be the same"
                            : "";
}

}  // namespace trampc::diff
