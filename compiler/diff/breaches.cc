#include "compiler/diff/breaches.h"

#include <fmt/format.h>

namespace trampc::diff {
namespace {

const Promise* FindPromise(const Side& side, machine::Address routine, const auto& is_wanted) {
  for (const Call& call : side.promises.calls()) {
    if (machine::Address{call.target.symbol, call.target.number} != routine) continue;
    const auto found = std::ranges::find_if(side.promises.Of(call), is_wanted);
    if (found != side.promises.Of(call).end()) return &*found;
  }
  return nullptr;
}

// The run goes on with what such a read really gives, so any harm is a fault of its own.
bool IsHarmlessInItself(const Fault& fault) {
  return fault.check == Check::kSpoiled ||
         (fault.check == Check::kUnwritten && !fault.explanation.is_of_some_paths);
}

bool CanChangeCalls(Check check) {
  return check != Check::kStackAlignment && check != Check::kCalleeSaved &&
         check != Check::kPairing;
}

}  // namespace

Breaches::Breaches(Side& before, const Side& after, const FrameComparison& frames)
    : before_(before), frames_(frames), old_(Collect(before)), new_(Collect(after)) {
  if (old_.empty() && new_.empty()) return;
  const uint64_t in_force = WaiversInForce(before.evaluator());
  const auto is_waived = [&](Check check) {
    return CoveringWaivers(before.spec, check, in_force) != 0;
  };
  const bool goes_by_layout = std::ranges::any_of(old_, [&](const Breach& it) {
    const Check check = it.fault->check;
    return is_waived(check) &&
           (check == Check::kBounds || (CanChangeCalls(check) && !frames.HaveSameShape()));
  });
  for (size_t i = 0; i < kCheckNames.size(); ++i) {
    const auto check = static_cast<Check>(i);
    if (is_waived(check) && (goes_by_layout || check == Check::kStackAlignment))
      left_to_luck_.insert(check);
  }
}

std::vector<Breaches::Breach> Breaches::Collect(const Side& side) {
  const machine::Trace& trace = side.trace();
  const Instance& instance = side.instance();
  std::vector<Breach> breaches;
  for (size_t i = 0; i < trace.faults.found.size(); ++i) {
    const Fault& fault = trace.faults.found[i];
    Breach breach{.fault = &fault, .subject = std::string(CheckName(fault.check))};
    const auto call = std::ranges::find_if(trace.calls, [&](const machine::Trace::Call& it) {
      return !it.is_body() && it.first_fault <= i && i < it.end_fault;
    });
    if (call != trace.calls.end()) {
      if (side.IsExcused(*call) && !side.excused().is_everyone) continue;
      breach.routine = call->routine.address;
      breach.promise = FindPromise(side, breach.routine, [&](const Promise& promise) {
        return instance.SourceOf(instance.code[promise.instruction]).span == fault.span;
      });
    }
    if (breach.promise != nullptr) breach.subject = breach.promise->subject;
    breaches.push_back(std::move(breach));
  }
  return breaches;
}

// Faults that name no place are told apart by their words, which may change, so they are counted.
bool Breaches::Outnumbers(const Breach& breach, const std::vector<Breach>& own,
                          const std::vector<Breach>& others) {
  const auto count = [&](const std::vector<Breach>& breaches) {
    std::set<std::string_view> kinds;
    for (const Breach& it : breaches) {
      const Explanation& said = it.fault->explanation;
      if (it.key() == breach.key()) kinds.insert(said.place.empty() ? said.message : said.place);
    }
    return kinds.size();
  };
  return count(own) > count(others);
}

bool Breaches::ExplainOtherCalls() const {
  return std::ranges::any_of(old_, [&](const Breach& breach) {
    const Check check = breach.fault->check;
    return CanChangeCalls(check) &&
           (left_to_luck_.contains(check) ||
            (!IsHarmlessInItself(*breach.fault) && Outnumbers(breach, old_, new_)));
  });
}

void Breaches::AddNew(Differences& differences) const {
  std::string first;
  for (const Breach& breach : new_) {
    const Fault& fault = *breach.fault;
    const Promise* const now = breach.promise;
    const Promise* const was =
        now == nullptr ? nullptr : FindPromise(before_, breach.routine, [&](const Promise& it) {
          return now->name.empty() ? it.SaysTheSame(*now) : it.name == now->name;
        });
    const bool is_told = std::ranges::any_of(differences.all, [&](const Difference& it) {
      return it.impact == Impact::kBreaking &&
             (it.subject == breach.subject ||
              (fault.check == Check::kCallee && it.topic == "call removed"));
    });
    const bool is_for_new_routine =
        breach.routine != machine::Address{} &&
        std::ranges::none_of(before_.trace().calls, [&](const machine::Trace::Call& call) {
          return call.routine.address == breach.routine;
        });
    const bool takes_nothing = is_for_new_routine || left_to_luck_.contains(fault.check) ||
                               (now != nullptr ? was == nullptr : IsHarmlessInItself(fault));
    if (is_told || takes_nothing || !Outnumbers(breach, new_, old_)) continue;

    const char* const what = now == nullptr      ? "now fails"
                             : now->name.empty() ? "no longer gets what was promised"
                                                 : "is no longer kept";
    Difference difference{
        "promise broken", breach.subject, Impact::kBreaking,
        fmt::format("`{}` {}: {}", breach.subject, what, fault.explanation.message), fault.span};
    if (was != nullptr) difference.cause = frames_.CauseOfLoss(*was);
    if (was != nullptr && difference.cause.empty()) difference.cause = frames_.FirstCause();
    // One mistake can bring many faults in its train.
    if (now == nullptr) difference.cause = first;
    if (first.empty()) first = difference.key();
    differences.Add(std::move(difference));
  }
}

}  // namespace trampc::diff
