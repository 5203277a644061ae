#include "compiler/diff/comparer.h"

#include <fmt/format.h>

#include <stdexcept>
#include <utility>

#include "compiler/diff/breaches.h"
#include "compiler/diff/callers.h"
#include "compiler/diff/calls.h"
#include "compiler/diff/routines.h"

namespace trampc::diff {

Comparer::Comparer(const Spec& shared, const Spec& old_spec, const Spec& new_spec)
    : before(shared, old_spec, new_spec),
      after(shared, new_spec, old_spec),
      frames(old_spec, new_spec),
      old_traits(old_spec),
      new_traits(new_spec) {}

bool Comparer::FindOwnInputs(Side& side, const Case& input, Differences& differences) {
  const bool is_old = &side == &before;
  const std::vector<const Field*> fields = side.OwnInputsThatMatter(input);
  for (const Field* field : fields) {
    if (side.obstacle || side.too_large) break;
    const std::string name = QualifiedName(side.spec, *field);
    differences.Add({is_old ? "input removed" : "input added", name,
                     is_old ? Impact::kBreaking : Impact::kCompatible,
                     fmt::format("input `{}` is {}", name, is_old ? "removed" : "added"),
                     field->span, is_old});
  }
  return !fields.empty();
}

// All else that differs is an effect of the new inputs, which are the differences so far.
void Comparer::CompareWithNewInputs(Comparison& comparison) {
  Differences inputs = std::exchange(comparison.differences, {});
  if (before.obstacle || before.too_large) {
    AddWhatOnlyOneHas(false, "", comparison.differences);
  } else {
    before.Excuse(after.UsersOfOwnInputs());
    after.Excuse(after.UsersOfOwnInputs());
    CompareInstances(comparison);
    std::erase_if(comparison.differences.all,
                  [](const Difference& it) { return it.topic == kOwnerTopic; });
  }
  for (Difference& effect : comparison.differences.all) {
    if (effect.cause.empty()) effect.cause = inputs.all[0].key();
    inputs.Add(std::move(effect));
  }
  comparison.differences = std::move(inputs);
  comparison.is_visible = true;
}

// Nothing if the old spec does not take the case in that form.
std::optional<Comparison> Comparer::CompareOldHooks(const Case& input,
                                                    std::optional<size_t> stand_in,
                                                    bool only_reach) {
  const Users newcomers = before.ObserveWithoutNewHooks(input, stand_in);
  if (before.obstacle || before.too_large || newcomers.addresses.empty()) return std::nullopt;
  before.Excuse(newcomers);
  after.Excuse(newcomers);
  Comparison comparison;
  frames.Start(before.instance().frame, after.instance().frame);
  ComparePromises(before, after, frames, comparison.differences);
  std::erase_if(comparison.differences.all,
                [&](const Difference& it) { return only_reach && it.topic != "promise moved"; });
  CompareRuns(only_reach, comparison);
  return comparison;
}

// A value such as a count of hooks changes in any company. So it is a break only if the old spec
// would not have given it beside hooks of any of its own kinds either.
std::vector<Difference> Comparer::FindValuesChangedByNewHooks(const Case& input) {
  constexpr size_t kMostKinds = 16;
  constexpr auto kTopics = std::to_array<std::string_view>(
      {"argument", "contract", "promise changed", "promise removed"});
  std::vector<Difference> changed =
      CompareOldHooks(input, {}, false).value_or(Comparison{}).differences.all;
  std::erase_if(changed, [&](const Difference& it) {
    return std::ranges::count(kTopics, it.topic) == 0 || it.subject == "caller";
  });
  for (size_t kind = 0; kind < kMostKinds && !changed.empty(); ++kind) {
    const std::optional<Comparison> other = CompareOldHooks(input, kind, false);
    std::erase_if(changed, [&](const Difference& it) {
      return other && !other->differences.Has(it.topic, it.subject);
    });
  }
  return changed;
}

// The old spec refuses the case, but the hooks that it knows had their promises from it.
void Comparer::CompareWithNewHooks(const Case& input, Comparison& comparison) {
  if (std::optional<Comparison> rest = CompareOldHooks(input, {}, true)) {
    for (Difference& changed : FindValuesChangedByNewHooks(input))
      rest->differences.Add(std::move(changed));
    for (Difference& effect : rest->differences.all) {
      effect.cause = comparison.differences.all[0].key();
      if (effect.impact == Impact::kBreaking) comparison.differences.Add(std::move(effect));
    }
    comparison.doubt = rest->doubt;
  }
  before.Observe(input);
}

void Comparer::CompareOneTaker(bool taker_is_old, Differences& differences) {
  const Side& other = taker_is_old ? after : before;
  const Obstacle obstacle = other.obstacle.value_or(other.too_large.value_or(Obstacle{}));
  const Difference cause{taker_is_old ? "refused" : "accepted",
                         obstacle.subject,
                         taker_is_old ? Impact::kBreaking : Impact::kCompatible,
                         taker_is_old
                             ? fmt::format("`{}` refuses cases that were accepted ({})",
                                           obstacle.subject, obstacle.reason)
                             : fmt::format("cases that `{}` refused are accepted (it said {})",
                                           obstacle.subject, obstacle.reason),
                         obstacle.span,
                         !taker_is_old};
  differences.Add(cause);
  AddWhatOnlyOneHas(taker_is_old, cause.key(), differences);
}

void Comparer::AddWhatOnlyOneHas(bool taker_is_old, const std::string& cause,
                                 Differences& differences) {
  const Side& taker = taker_is_old ? before : after;
  const Side& other = taker_is_old ? after : before;
  FindUnmatchedPromises(taker, other, taker_is_old, cause, differences);
  const Frame& frame = taker.instance().frame;
  for (size_t i = 0; i < frame.slots.size(); ++i) {
    const Slot& slot = taker.spec.slots[i];
    if (frame.slots[i].size == 0 || IndexOf(other.spec.slots, slot.name) != kNoIndex) continue;
    differences.Add({taker_is_old ? "slot gone with" : "slot added", slot.name, Impact::kCompatible,
                     fmt::format("slot `{}` is {} {}, {} bytes", slot.name,
                                 taker_is_old ? "removed from" : "added at",
                                 DescribeOffset(taker.spec, frame, i), frame.slots[i].size),
                     slot.span, taker_is_old, cause});
  }
}

bool Comparer::HaveSameCode() const {
  const Code& a = before.code();
  const Code& b = after.code();
  const auto fields = [](const Relocation& it) {
    return std::tie(it.offset, it.kind, it.symbol, it.addend);
  };
  return a.bytes == b.bytes && a.entry == b.entry &&
         std::ranges::equal(a.relocations, b.relocations, {}, fields, fields);
}

void Comparer::CompareRuns(bool only_reach, Comparison& comparison) {
  try {
    const bool old_ends = before.Run(nullptr);
    const bool new_ends = after.Run(&before.contract());
    const Breaches breaches(before, after, frames);
    if (old_ends && new_ends) {
      comparison.doubt = CompareRoutines(before, after, only_reach || breaches.ExplainOtherCalls(),
                                         comparison.differences);
    }
    breaches.AddNew(comparison.differences);
  } catch (const std::length_error& limit) {
    comparison.doubt = fmt::format("not followed: {}", limit.what());
  }
}

void Comparer::CompareInstances(Comparison& comparison) {
  Differences& differences = comparison.differences;
  const bool same_code = HaveSameCode();
  comparison.is_visible = !same_code;
  frames.Start(before.instance().frame, after.instance().frame);
  // Code that is the same has only had its slots renamed.
  const bool only_names_differ = same_code && !before.spec.code.empty() && frames.HaveSameShape();
  if (!only_names_differ) frames.FindCauses(differences);
  ComparePromises(before, after, frames, differences);
  if (!only_names_differ) CompareRuns(false, comparison);
  if (!same_code) {
    differences.Add({kCodeTopic,
                     "code",
                     Impact::kBytesOnly,
                     "the instructions differ",
                     {},
                     false,
                     differences.all.empty() ? "" : differences.all[0].key()});
  }
  CompareCallers(before, after, differences);
  if (differences.Has(kCallerTopic, "patch_site") || differences.Has(kCallerTopic, "has_body"))
    comparison.doubt = "the code is entered in another way, and old callers were not tried on it";
  if (!after.too_large) return;
  differences.Add(
      {kGrowthTopic, "max_size", Impact::kBytesOnly,
       fmt::format(
           "the code grows, and some of the largest trampolines now pass the limit of {} bytes",
           after.instance().encoding.max_size)});
}

// Whether the side whose code is too large would have fitted under the other's limit.
bool Comparer::LimitDecides() const {
  const Side& large = before.too_large ? before : after;
  const Side& other = before.too_large ? after : before;
  return std::ssize(large.code().bytes) <= other.instance().encoding.max_size;
}

Comparison Comparer::Compare(const Case& input) {
  using enum Comparison::Takers;
  before.Observe(input);
  after.Observe(input);
  Comparison comparison{.is_visible = true};
  const bool old_takes = !before.obstacle && !before.too_large;
  const bool new_takes = !after.obstacle && !after.too_large;
  if (!old_takes && !new_takes) return comparison;
  if (FindOwnInputs(before, input, comparison.differences) ||
      FindOwnInputs(after, input, comparison.differences)) {
    comparison.takers = kOwnInput;
    if (comparison.differences.all.empty() || comparison.differences.all[0].in_old_spec)
      return comparison;
    comparison.new_traits = new_traits.Measure(after.evaluator());
    CompareWithNewInputs(comparison);
    return comparison;
  }
  if (old_takes) comparison.old_traits = old_traits.Measure(before.evaluator());
  if (!after.obstacle) comparison.new_traits = new_traits.Measure(after.evaluator());
  if (before.obstacle || after.obstacle || (old_takes != new_takes && LimitDecides())) {
    comparison.takers = old_takes ? kOld : kNew;
    CompareOneTaker(old_takes, comparison.differences);
    if (new_takes) CompareWithNewHooks(input, comparison);
  } else if (old_takes) {
    comparison.takers = kBoth;
    CompareInstances(comparison);
  }
  return comparison;
}

}  // namespace trampc::diff
