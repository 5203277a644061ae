#include "compiler/check/confirm.h"

#include <fmt/format.h>

#include <bit>

#include "compiler/check/examiner.h"
#include "compiler/check/witness.h"

namespace trampc {
namespace {

Case Reversed(const Spec& spec, Case input) {
  for (size_t i = 0; i < input.inputs.size(); ++i) {
    if (input.inputs[i].kind != Kind::kList || i == spec.signature.args) continue;
    input.inputs[i] =
        input.MakeList({input.inputs[i].elements().rbegin(), input.inputs[i].elements().rend()});
  }
  return input;
}

std::optional<Finding> Confirm(const Spec& spec, const FaultKey& key,
                               const std::multimap<size_t, Case>& suspects) {
  Examiner examiner(spec);
  Evaluator& evaluator = examiner.instantiator().evaluator();
  Faults faults;
  const auto shows = [&](const Case& input, bool however_long) {
    evaluator.Start(input);
    if (!IsAllowed(evaluator, however_long) ||
        CoveringWaivers(spec, key.check, WaiversInForce(evaluator)) != key.waivers)
      return false;
    faults.found.clear();
    examiner.Examine(input, faults);
    return faults.Find(key.check, key.span) != nullptr;
  };
  std::optional<Case> best;
  for (const auto& [weight, suspect] : suspects) {
    // A fault may need one hook to come before another.
    for (const Case& start : {suspect, Reversed(spec, suspect)}) {
      if (!shows(start, true)) continue;
      Case small = Shrink(spec, start, [&](const Case& simpler) { return shows(simpler, true); });
      if (shows(small, false) && (!best || Weight(spec, small) < Weight(spec, *best)))
        best = std::move(small);
      break;
    }
  }
  faults.explains = true;
  if (!best || !shows(*best, false)) return std::nullopt;
  return Finding{key.check,
                 key.span,
                 faults.Find(key.check, key.span)->explanation,
                 key.waivers != 0 ? static_cast<uint32_t>(std::countr_zero(key.waivers)) : kNoIndex,
                 false,
                 best};
}

// One mistake often fails a check at several instructions, and a known quirk needs one example.
bool SaysTheSame(const Finding& a, const Finding& b) {
  if (a.check != b.check || a.waiver != b.waiver) return false;
  if (a.waiver != kNoIndex || a.explanation.message == b.explanation.message) return true;
  const bool is_about_a_slot = a.check == Check::kBounds || a.check == Check::kUnwritten;
  return is_about_a_slot && !a.explanation.remarks.empty() && !b.explanation.remarks.empty() &&
         a.explanation.notes[0].first == b.explanation.notes[0].first;
}

}  // namespace

std::vector<Finding> ConfirmSuspects(const Spec& spec, const Suspects& suspects, Bounds& bounds) {
  // A quirk is shown where no other is at work, if there is such a case.
  std::array<uint64_t, kCheckNames.size()> shown_alone = {};
  for (const auto& [key, cases] : suspects) {
    if (std::has_single_bit(key.waivers))
      shown_alone[static_cast<size_t>(key.check)] |= key.waivers;
  }
  std::vector<Finding> findings;
  for (const auto& [key, cases] : suspects) {
    const uint64_t unshown = key.waivers & ~shown_alone[static_cast<size_t>(key.check)];
    if (std::popcount(key.waivers) > 1 && unshown == 0) continue;
    std::optional<Finding> finding = Confirm(spec, key, cases);
    if (!finding) {
      if (key.waivers != 0) continue;
      bounds.insert(
          fmt::format("{}:{}: `{}` holds in every case tried, but could not be shown for all",
                      spec.files[key.span.file].path, key.span.line, CheckName(key.check)));
      continue;
    }
    if (unshown != 0) finding->waiver = std::countr_zero(unshown);
    const auto twin = std::ranges::find_if(
        findings, [&](const Finding& other) { return SaysTheSame(*finding, other); });
    if (twin == findings.end()) {
      findings.push_back(std::move(*finding));
    } else if (Weight(spec, *finding->witness) < Weight(spec, *twin->witness)) {
      *twin = std::move(*finding);
    }
  }
  return findings;
}

}  // namespace trampc
