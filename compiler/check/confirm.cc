#include "compiler/check/confirm.h"

#include <bit>

#include "compiler/check/search/parallel.h"
#include "compiler/check/search/shrink.h"

namespace trampc {
namespace {

// Tells whether a case shows one fault. The fault may move to `twin`, a place that says the same.
class FaultFinder {
 public:
  FaultFinder(const Spec& spec, const FaultKey& key, Span twin = {})
      : spec_(spec), key_(key), twin_(twin), examiner_(spec) {}

  const Fault* Find(const Case& input, bool explains = false) {
    Evaluator& evaluator = examiner_.instantiator().evaluator();
    evaluator.Start(input);
    if (!IsAllowed(evaluator) ||
        CoveringWaivers(spec_, key_.check, WaiversInForce(evaluator)) != key_.waivers)
      return nullptr;
    faults_.found.clear();
    faults_.explains = explains;
    try {
      examiner_.Examine(input, faults_);
    } catch (const std::length_error&) {
      return nullptr;
    }
    const auto fault = std::ranges::find_if(faults_.found, [&](const Fault& it) {
      return it.check == key_.check &&
             (key_.waivers != 0 || it.span == key_.span || it.span == twin_);
    });
    return fault != faults_.found.end() ? &*fault : nullptr;
  }

 private:
  const Spec& spec_;
  FaultKey key_;
  Span twin_;
  Examiner examiner_;
  Faults faults_;
};

Finding Confirm(const Spec& spec, const FaultKey& key, const std::map<size_t, Case>& cases,
                Span twin = {}) {
  FaultFinder finder(spec, key, twin);
  std::optional<Case> best;
  for (const auto& [weight, start] : cases) {
    Case small =
        Shrink(spec, start, [&](const Case& input) { return finder.Find(input) != nullptr; });
    const size_t own = Weight(spec, small);
    if (best && own == Weight(spec, *best)) break;
    if (!best || own < Weight(spec, *best)) best = std::move(small);
  }
  const Fault& fault = *finder.Find(*best, true);
  const uint32_t waiver = key.waivers != 0 ? std::countr_zero(key.waivers) : kNoIndex;
  return {key.check, fault.span, fault.explanation, waiver, false, best};
}

// The search may have met a quirk only beside another, where a slightly different type has it
// alone.
Finding ConfirmQuirk(const Spec& spec, const Witnesses::value_type& entry, uint32_t waiver) {
  const auto& [key, cases] = entry;
  Finding finding = Confirm(spec, key, cases);
  finding.waiver = waiver;
  if (std::popcount(key.waivers) <= 1) return finding;
  const FaultKey alone{key.span, key.check, uint64_t{1} << waiver};
  FaultFinder finder(spec, alone);
  const std::optional<Case> other = ChangeOneType(
      spec, *finding.witness, [&](const Case& input) { return finder.Find(input) != nullptr; });
  return other ? Confirm(spec, alone, {{0, *other}}) : finding;
}

// One mistake often fails a check at several instructions, and a known quirk needs one example.
bool SaysTheSame(const Finding& a, const Finding& b) {
  if (a.check != b.check || a.waiver != b.waiver) return false;
  if (a.waiver != kNoIndex || a.explanation.message == b.explanation.message) return true;
  const auto names_a_slot = [](const Finding& it) {
    return (it.check == Check::kBounds || it.check == Check::kUnwritten) &&
           !it.explanation.remarks.empty() && !it.explanation.notes.empty();
  };
  return names_a_slot(a) && names_a_slot(b) &&
         a.explanation.notes[0].first == b.explanation.notes[0].first;
}

}  // namespace

std::vector<Finding> ConfirmFaults(const Spec& spec, const Witnesses& witnesses) {
  // A quirk is shown where no other is at work, if there is such a case.
  std::array<uint64_t, kCheckNames.size()> shown = {};
  std::vector<std::pair<const Witnesses::value_type*, uint32_t>> chosen;
  for (const bool is_alone : {true, false}) {
    for (const auto& entry : witnesses) {
      const FaultKey& key = entry.first;
      if ((std::popcount(key.waivers) <= 1) != is_alone) continue;
      if (key.waivers == 0) chosen.emplace_back(&entry, kNoIndex);
      uint64_t& done = shown[static_cast<size_t>(key.check)];
      for (uint64_t left = key.waivers & ~done; left != 0; left &= left - 1)
        chosen.emplace_back(&entry, std::countr_zero(left));
      done |= key.waivers;
    }
  }
  std::vector<Finding> all(chosen.size());
  ShareTasks(chosen.size(),
             [&](size_t i) { all[i] = ConfirmQuirk(spec, *chosen[i].first, chosen[i].second); });
  std::ranges::stable_sort(all, std::less(), [](const Finding& it) {
    return std::tuple(it.span.file, it.span.line, it.span.column, it.check, it.waiver + 1);
  });

  std::vector<Finding> findings;
  for (Finding& finding : all) {
    const auto twin = std::ranges::find_if(
        findings, [&](const Finding& other) { return SaysTheSame(finding, other); });
    if (twin == findings.end()) {
      findings.push_back(std::move(finding));
      continue;
    }
    if (Weight(spec, *finding.witness) < Weight(spec, *twin->witness)) std::swap(*twin, finding);
    // A lighter witness may lie on the way from one place to the other.
    Finding merged =
        Confirm(spec, {twin->span, twin->check, 0}, {{0, *twin->witness}}, finding.span);
    if (Weight(spec, *merged.witness) < Weight(spec, *twin->witness)) *twin = std::move(merged);
  }
  return findings;
}

}  // namespace trampc
