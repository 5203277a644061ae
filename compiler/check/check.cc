#include "compiler/check/check.h"

#include <fmt/format.h>

#include <atomic>

#include "compiler/check/confirm.h"
#include "compiler/check/examiner.h"
#include "compiler/check/layout.h"
#include "compiler/check/parallel.h"
#include "compiler/check/plan.h"
#include "compiler/check/view_questions.h"
#include "compiler/check/witness.h"

namespace trampc {
namespace {

constexpr size_t kSuspectsKept = 4;
constexpr size_t kDoubt = 1 << 20;  // Outweighs any case.

struct Tally {
  void Suspect(const FaultKey& key, size_t weight, const Case& input) {
    std::multimap<size_t, Case>& lightest = suspects[key];
    if (lightest.size() == kSuspectsKept && weight >= lightest.rbegin()->first) return;
    if (lightest.contains(weight)) return;  // Most likely the same case again.
    lightest.emplace(weight, input);
    ++suspects_kept;
    if (lightest.size() > kSuspectsKept) lightest.erase(std::prev(lightest.end()));
  }

  void Absorb(Tally other) {
    configurations += other.configurations;
    bounds.merge(other.bounds);
    for (size_t i = 0; i < fired.size(); ++i) fired[i] |= other.fired[i];
    for (const auto& [key, cases] : other.suspects) {
      for (const auto& [weight, input] : cases) Suspect(key, weight, input);
    }
    if (!first_case) first_case = std::move(other.first_case);
  }

  uint64_t configurations = 0;
  Bounds bounds;
  bool has_stopped = false;
  size_t suspects_kept = 0;
  // By check: the waivers in force at a fault.
  std::array<uint64_t, kCheckNames.size()> fired = {};
  Suspects suspects;
  std::optional<Case> first_case;
};

struct FoundOne {};

// Examines the cases of one setting.
class SettingChecker {
 public:
  SettingChecker(const Spec& spec, const Plan& plan, size_t setting, const CheckOptions& options)
      : spec_(spec),
        plan_(plan),
        setting_(setting),
        options_(options),
        examiner_(spec),
        widenings_(plan.separation(setting).widenings),
        unjoined_(widenings_) {
    for (Widening& widening : unjoined_) widening.joins_turns = false;
  }

  Tally Run() && {
    try {
      tally_.bounds.merge(
          plan_.ForEachBatch(setting_, [&](const Batch& batch) { Examine(batch); }));
    } catch (const FoundOne&) {
      tally_.has_stopped = true;
      tally_.bounds.insert("the check stopped at its first finding");
    } catch (const std::length_error& limit) {
      tally_.bounds.insert(fmt::format("the checker does not handle {}", limit.what()));
    }
    for (const LineBound& bound : faults_.bounds) tally_.bounds.insert(BoundText(spec_, bound));
    return std::move(tally_);
  }

 private:
  void Examine(const Batch& batch) {
    const bool is_plain = batch.purpose == Batch::Purpose::kEncoding;
    if (is_plain != was_plain_ || tally_.configurations == 0) {
      examiner_.instantiator().treatments = plan_.separation(setting_).treatments;
      if (is_plain) IncludeClaims(examiner_.instantiator());
      was_plain_ = is_plain;
    }
    if (!tally_.first_case) tally_.first_case = batch.cases[0];
    if (simplest_.size() < kSuspectsKept && is_plain) simplest_.push_back(batch.cases[0]);
    tally_.configurations += batch.cases.size();
    const std::span<const Widening> widenings = is_plain ? std::span<const Widening>()
                                                : batch.purpose == Batch::Purpose::kHooks
                                                    ? widenings_
                                                    : unjoined_;
    // Goes round until every case has run from the widest states that any of them leads to.
    LoopStates loops;
    for (size_t i = 0, unchanged = 0; unchanged < batch.cases.size();
         i = (i + 1) % batch.cases.size()) {
      const Case& input = batch.cases[i];
      faults_.found.clear();
      loops.changed = false;
      if (examiner_.LayOut(input, batch.purpose != Batch::Purpose::kFrame && has_fallible_rule_,
                           faults_) &&
          (batch.purpose != Batch::Purpose::kFrame || IsNewFrame())) {
        examiner_.Run(widenings, loops, faults_);
      }
      unchanged = loops.changed ? 0 : unchanged + 1;
      if (!faults_.found.empty()) Note(input);
    }
  }

  // Code that names slots can tell frames apart only by which slots are there and how they align.
  bool IsNewFrame() {
    const Frame& frame = examiner_.instantiator().instance().frame;
    std::vector<int64_t> shape = {
        frame.size % 16,
        static_cast<int64_t>(WaiversInForce(examiner_.instantiator().evaluator()))};
    for (size_t i = 0; i < frame.slots.size(); ++i) {
      const bool is_irregular = spec_.slots[i].is_pad() || spec_.slots[i].offset != kNoExpr;
      shape.push_back(is_irregular ? frame.slots[i].size
                                   : std::min<int64_t>(frame.slots[i].size, 1));
    }
    return frames_.insert(std::move(shape)).second;
  }

  // Returns whether every fault is waived.
  bool Record(const Case& input, uint64_t in_force, size_t weight, size_t doubt) {
    bool is_waived = true;
    for (const Fault& fault : faults_.found) {
      const uint64_t waivers = CoveringWaivers(spec_, fault.check, in_force);
      tally_.fired[static_cast<size_t>(fault.check)] |= in_force;
      tally_.Suspect({fault.span, fault.check, waivers}, weight + (waivers == 0 ? doubt : 0),
                     input);
      is_waived &= waivers != 0;
    }
    return is_waived;
  }

  // A widened run may suspect every case, so those that fail as they stand must come first.
  void Note(const Case& input) {
    const uint64_t in_force = WaiversInForce(examiner_.instantiator().evaluator());
    const size_t weight = Weight(spec_, input);
    const size_t kept_before = tally_.suspects_kept;
    const bool is_waived = Record(input, in_force, weight, kDoubt) || RecordExactly(input);
    if (!is_waived && options_.stops_at_first) throw FoundOne();
    if (tally_.suspects_kept == kept_before || spec_.signature.group.empty()) return;
    // Signatures are tried beside many kinds of hook, of which a witness seldom needs more than
    // one.
    for (Case simpler : simplest_) {
      simpler.inputs[spec_.signature.args] = input.inputs[spec_.signature.args];
      exact_.instantiator().Start(simpler);
      if (IsAllowed(exact_.instantiator().evaluator())) RecordExactly(simpler);
    }
  }

  bool RecordExactly(const Case& input) {
    faults_.found.clear();
    exact_.Examine(input, faults_);
    return Record(input, WaiversInForce(exact_.instantiator().evaluator()), Weight(spec_, input),
                  0);
  }

  const Spec& spec_;
  const Plan& plan_;
  size_t setting_;
  const CheckOptions& options_;
  Examiner examiner_;
  Examiner exact_{spec_};
  const std::vector<Widening>& widenings_;
  std::vector<Widening> unjoined_;
  bool has_fallible_rule_ = plan_.has_fallible_rule();
  bool was_plain_ = false;
  Faults faults_;
  std::vector<Case> simplest_;
  std::set<std::vector<int64_t>> frames_;
  Tally tally_;
};

// The tallies are merged in the order of the settings, so the threads leave no trace.
Tally ExamineAll(const Spec& spec, const Plan& plan, const CheckOptions& options) {
  std::vector<Tally> tallies(plan.settings());
  std::atomic<bool> has_stopped = false;
  ShareTasks(tallies.size(), [&](const auto& next) {
    for (size_t setting = 0; !has_stopped && (setting = next()) < tallies.size();) {
      tallies[setting] = SettingChecker(spec, plan, setting, options).Run();
      if (tallies[setting].has_stopped) has_stopped = true;
    }
  });
  Tally total{.bounds = plan.bounds()};
  for (Tally& tally : tallies) total.Absorb(std::move(tally));
  return total;
}

void AddViewFindings(const Spec& spec, const CheckOptions& options, Tally& tally,
                     std::vector<Finding>& findings) {
  if (!tally.first_case) return;
  for (Finding& finding : FindViewFindings(spec, options, *tally.first_case)) {
    if (finding.waiver < 64)
      tally.fired[static_cast<size_t>(finding.check)] |= uint64_t{1} << finding.waiver;
    findings.push_back(std::move(finding));
  }
  // Without types, nothing shows whether a waiver of drift is needed.
  if (options.types == nullptr && FindViewAtStruct(spec) != nullptr)
    tally.fired[static_cast<size_t>(Check::kDrift)] = ~uint64_t{0};
}

void AddUnusedWaivers(const Spec& spec, const Tally& tally, std::vector<Finding>& findings) {
  for (size_t i = 0; i < spec.waivers.size(); ++i) {
    const Waiver& waiver = spec.waivers[i];
    const auto has_fired = [&](Check check) {
      return i < 64 && (tally.fired[static_cast<size_t>(check)] >> i & 1) != 0;
    };
    // What a stray store hits depends on the whole frame, which a spec that extends this may
    // change.
    if (std::ranges::count(waiver.checks, Check::kBounds) > 0 && has_fired(Check::kBounds))
      continue;
    for (const Check check : waiver.checks) {
      if (has_fired(check)) continue;
      findings.push_back(
          {Check::kUnusedWaiver,
           waiver.span,
           {i < 64 ? fmt::format("`{}` waives `{}`, which never fails under its condition",
                                 waiver.name, CheckName(check))
                   : "a spec may have at most 64 waivers"},
           kNoIndex,
           false,
           tally.first_case});
    }
  }
}

}  // namespace

bool CheckReport::passes() const { return std::ranges::all_of(findings, &Finding::is_waived); }

std::string BoundText(const Spec& spec, const LineBound& bound) {
  return fmt::format("{}:{}: {}", spec.files[bound.span.file].path, bound.span.line, bound.reason);
}

void ThrowPastLimit(const Spec& spec, const std::length_error& limit) {
  throw InputError({"limit",
                    {spec.files[0].path, 1, 1},
                    fmt::format("the checker does not handle {}", limit.what())});
}

CheckReport CheckSpec(const Spec& spec, const CheckOptions& options) {
  Tally tally;
  try {
    tally = ExamineAll(spec, Plan(spec, options.effort), options);
  } catch (const std::length_error& limit) {
    ThrowPastLimit(spec, limit);
  }
  CheckReport report{.configurations = tally.configurations};
  if (tally.configurations == 0) {
    report.findings.push_back({Check::kEvaluation,
                               spec.requirements.empty() ? Span() : spec.requirements[0].span,
                               {"no case that was tried meets every `require` and `assume`"}});
  }
  Faults fixed;
  CheckBitFields(spec, fixed);
  for (const Fault& fault : fixed.found) {
    if (!tally.first_case) break;
    Evaluator evaluator(spec);
    evaluator.Start(*tally.first_case);
    tally.fired[static_cast<size_t>(fault.check)] |= WaiversInForce(evaluator);
    tally.Suspect(
        {fault.span, fault.check, CoveringWaivers(spec, fault.check, WaiversInForce(evaluator))}, 0,
        *tally.first_case);
  }
  for (Finding& finding : ConfirmSuspects(spec, tally.suspects, tally.bounds)) {
    finding.is_waived = options.honours_waivers && finding.waiver != kNoIndex;
    report.findings.push_back(std::move(finding));
  }
  AddViewFindings(spec, options, tally, report.findings);
  if (options.honours_waivers && (!options.stops_at_first || tally.bounds.empty()))
    AddUnusedWaivers(spec, tally, report.findings);
  report.bounds.assign(tally.bounds.begin(), tally.bounds.end());
  return report;
}

}  // namespace trampc
