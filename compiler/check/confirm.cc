#include "compiler/check/confirm.h"

#include <bit>

#include "compiler/check/search/parallel.h"
#include "compiler/check/search/shrink.h"

namespace trampc {
namespace {

// The fault may move to `twin`, a place that says the same.
Finding Confirm(const Spec& spec, const FaultKey& key, const std::map<size_t, Case>& cases,
                Span twin = {}) {
  Examiner examiner(spec);
  Evaluator& evaluator = examiner.instantiator().evaluator();
  Faults faults;
  const auto find_fault = [&](const Case& input) -> const Fault* {
    evaluator.Start(input);
    if (!IsAllowed(evaluator) ||
        CoveringWaivers(spec, key.check, WaiversInForce(evaluator)) != key.waivers)
      return nullptr;
    faults.found.clear();
    try {
      examiner.Examine(input, faults);
    } catch (const std::length_error&) {
      return nullptr;
    }
    const auto fault = std::ranges::find_if(faults.found, [&](const Fault& it) {
      return it.check == key.check && (key.waivers != 0 || it.span == key.span || it.span == twin);
    });
    return fault != faults.found.end() ? &*fault : nullptr;
  };
  std::optional<Case> best;
  for (const auto& [weight, start] : cases) {
    Case small =
        Shrink(spec, start, [&](const Case& input) { return find_fault(input) != nullptr; });
    const size_t own = Weight(spec, small);
    if (best && own == Weight(spec, *best)) break;
    if (!best || own < Weight(spec, *best)) best = std::move(small);
  }
  faults.explains = true;
  const Fault& fault = *find_fault(*best);
  const uint32_t waiver = key.waivers != 0 ? std::countr_zero(key.waivers) : kNoIndex;
  return {key.check, fault.span, fault.explanation, waiver, false, best};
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
  ShareTasks(chosen.size(), [&](size_t i) {
    all[i] = Confirm(spec, chosen[i].first->first, chosen[i].first->second);
    all[i].waiver = chosen[i].second;
  });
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
