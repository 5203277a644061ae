#include "compiler/check/check.h"

#include <fmt/format.h>

#include "compiler/check/evidence.h"
#include "compiler/check/fault_search.h"
#include "compiler/check/prove/prove.h"
#include "compiler/check/search/parallel.h"
#include "compiler/check/view_questions.h"

namespace trampc {
namespace {

// Waivers, each with one of its checks.
using WaivedChecks = std::set<std::pair<size_t, Check>>;

// Returns whether the proof is whole. `may_fire` gets what it did not show to be unused.
bool Prove(const Spec& spec, const CheckOptions& options, Evidence& evidence,
           WaivedChecks& may_fire) {
  const std::vector<prove::Part> parts = prove::PartsOf(spec);
  // A spec that fails anyway is not kept waiting.
  const bool has_failed = evidence.HasUnwaivedFault();
  std::deque<Evidence> found;
  while (found.size() < parts.size()) found.emplace_back(spec);
  std::vector<prove::SpecProof> proofs(parts.size());
  ShareTasks(parts.size(), [&](size_t i) {
    proofs[i] = prove::ProveSpec(
        spec, parts[i],
        {[&](const Case& input) { return found[i].Examine(input).has_unwaived_fault; },
         [&](size_t waiver, Check check) {
           return evidence.HasFired(waiver, check) || found[i].HasFired(waiver, check);
         },
         options.progress},
        has_failed ? prove::kBriefEffort : prove::Effort{.stops_at_first = options.stops_at_first});
  });
  for (size_t i = 0; i < parts.size(); ++i) {
    evidence.Absorb(found[i]);
    if (has_failed && !proofs[i].is_complete)
      proofs[i].bounds = {"the proof waits until the findings are mended"};
    evidence.bounds.merge(proofs[i].bounds);
    may_fire.merge(proofs[i].may_fire);
  }
  return std::ranges::all_of(proofs, &prove::Proof::is_complete);
}

Method GatherEvidence(const Spec& spec, const CheckOptions& options, Evidence& evidence,
                      WaivedChecks& may_fire) {
  FaultSearch search(spec, options.stops_at_first, evidence);
  if (search.ListAll(options.is_quick ? options.search_effort : search::kListingEffort))
    return Method::kEnumeration;
  if (!options.is_quick) {
    search.SampleUpTo(std::min(search::kShortEffort, options.search_effort));
    const bool has_stopped = options.stops_at_first && evidence.HasUnwaivedFault();
    if (!has_stopped && Prove(spec, options, evidence, may_fire)) return Method::kProof;
  }
  search.SampleUpTo(options.search_effort);
  evidence.bounds.insert(evidence.cases() > 0
                             ? SearchBound(evidence.cases())
                             : "no case that was tried meets every `require` and `assume`");
  return Method::kSearch;
}

void AddUnusedWaivers(const Spec& spec, const CheckOptions& options, const Evidence& evidence,
                      const WaivedChecks& may_fire, CheckReport& report) {
  for (size_t i = 0; i < spec.waivers.size(); ++i) {
    const Waiver& waiver = spec.waivers[i];
    const auto has_fired = [&](Check check) {
      // Without types, nothing shows whether a waiver of drift is needed.
      if (check == Check::kDrift && options.types == nullptr && FindViewAtStruct(spec) != nullptr)
        return true;
      return evidence.HasFired(i, check) ||
             std::ranges::any_of(report.findings, [&](const Finding& it) {
               return it.waiver == i && it.check == check;
             });
    };
    const auto add = [&](std::string message) {
      report.findings.push_back({Check::kUnusedWaiver,
                                 waiver.span,
                                 {std::move(message)},
                                 kNoIndex,
                                 false,
                                 report.simplest_case});
    };
    if (i >= 64) {
      add("a spec may have at most 64 waivers");
      continue;
    }
    // What a stray store hits depends on the whole frame, which a spec that extends this may
    // change.
    if (!report.is_exhaustive() || has_fired(Check::kBounds)) continue;
    for (const Check check : waiver.checks) {
      if (has_fired(check) || may_fire.contains({i, check})) continue;
      add(fmt::format("`{}` waives `{}`, which never fails under its condition", waiver.name,
                      CheckName(check)));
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

std::string SearchBound(uint64_t cases) {
  return fmt::format("{} searched, and the rest not proved",
                     cases == 1 ? "1 case was" : fmt::format("{} cases were", cases));
}

CheckReport CheckSpec(const Spec& spec, const CheckOptions& options) {
  Evidence evidence(spec);
  WaivedChecks may_fire;
  CheckReport report;
  try {
    report.method = GatherEvidence(spec, options, evidence, may_fire);
  } catch (const std::length_error& limit) {
    ThrowPastLimit(spec, limit);
  }
  report.configurations = evidence.cases();
  report.bounds.assign(evidence.bounds.begin(), evidence.bounds.end());
  report.simplest_case = evidence.SimplestCase();
  report.findings = evidence.Findings();
  for (Finding& finding : report.findings)
    finding.is_waived = options.honours_waivers && finding.waiver != kNoIndex;
  if (report.simplest_case) {
    std::ranges::move(FindViewFindings(spec, options, *report.simplest_case),
                      std::back_inserter(report.findings));
  } else if (report.is_exhaustive()) {
    report.findings.push_back({Check::kEvaluation,
                               spec.requirements.empty() ? Span() : spec.requirements[0].span,
                               {"no case meets every `require` and `assume`"}});
  }
  if (options.honours_waivers) AddUnusedWaivers(spec, options, evidence, may_fire, report);
  return report;
}

}  // namespace trampc
