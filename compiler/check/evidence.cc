#include "compiler/check/evidence.h"

#include <fmt/format.h>

#include <utility>

#include "compiler/check/confirm.h"
#include "compiler/check/search/shrink.h"

namespace trampc {
namespace {

// Shrinking is greedy, so it gets more than one start.
constexpr size_t kWitnessesKept = 3;

}  // namespace

Evidence::Shown Evidence::Examine(const Case& input) {
  Evaluator& evaluator = examiner_.instantiator().evaluator();
  evaluator.Start(input);
  if (!IsAllowed(evaluator)) return {};
  ++cases_;
  if (!first_case_) first_case_ = input;
  Shown shown{.is_allowed = true};
  faults_.found.clear();
  faults_.bounds.clear();
  try {
    shown.has_code = examiner_.Examine(input, faults_);
  } catch (const std::length_error& limit) {
    bounds.insert(fmt::format("the checker does not handle {}", limit.what()));
    return {.is_allowed = true, .has_bound = true};
  }
  shown.has_bound = !faults_.bounds.empty();
  for (const LineBound& bound : faults_.bounds) bounds.insert(BoundText(spec_, bound));
  if (faults_.found.empty()) return shown;

  const uint64_t in_force = WaiversInForce(evaluator);
  const size_t weight = Weight(spec_, input);
  for (const Fault& fault : faults_.found) {
    const uint64_t waivers = CoveringWaivers(spec_, fault.check, in_force);
    fired_[static_cast<size_t>(fault.check)] |= waivers;
    Keep({waivers == 0 ? fault.span : Span(), fault.check, waivers}, weight, input);
    shown.has_unwaived_fault |= waivers == 0;
  }
  return shown;
}

void Evidence::Keep(const FaultKey& key, size_t weight, const Case& input) {
  std::map<size_t, Case>& lightest = witnesses_[key];
  if (lightest.size() == kWitnessesKept && weight >= lightest.rbegin()->first) return;
  lightest.emplace(weight, input);
  if (lightest.size() > kWitnessesKept) lightest.erase(std::prev(lightest.end()));
}

void Evidence::Absorb(Evidence& other) {
  cases_ += std::exchange(other.cases_, 0);
  bounds.merge(other.bounds);
  for (size_t i = 0; i < fired_.size(); ++i) fired_[i] |= other.fired_[i];
  for (const auto& [key, cases] : std::exchange(other.witnesses_, {})) {
    for (const auto& [weight, input] : cases) Keep(key, weight, input);
  }
  if (!first_case_) first_case_ = other.first_case_;
}

bool Evidence::HasUnwaivedFault() const {
  return std::ranges::any_of(witnesses_,
                             [](const auto& entry) { return entry.first.waivers == 0; });
}

std::vector<Finding> Evidence::Findings() const { return ConfirmFaults(spec_, witnesses_); }

std::optional<Case> Evidence::SimplestCase() {
  if (!first_case_) return std::nullopt;
  Evaluator& evaluator = examiner_.instantiator().evaluator();
  return Shrink(spec_, *first_case_, [&](const Case& input) {
    evaluator.Start(input);
    return IsAllowed(evaluator);
  });
}

}  // namespace trampc
