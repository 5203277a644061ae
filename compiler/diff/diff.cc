#include "compiler/diff/diff.h"

#include <fmt/format.h>

#include <future>

#include "compiler/check/plan.h"
#include "compiler/diff/changes.h"
#include "compiler/diff/coverage.h"
#include "compiler/diff/examples.h"
#include "compiler/diff/findings.h"
#include "compiler/diff/join.h"

namespace trampc {
namespace {

using diff::IndexOf;

constexpr size_t kFewInputs = 10;

Diff Begin(Spec before, Spec after) {
  Diff result{.before_name = before.name, .after_name = after.name};
  result.before = std::make_shared<const Spec>(std::move(before));
  result.after = std::make_shared<const Spec>(std::move(after));
  return result;
}

void AddStructViews(const Spec& shared, Diff& result) {
  std::vector<diff::AccessDifference> found =
      diff::CompareStructViews(*result.before, *result.after);
  const auto make = [&](const diff::AccessDifference& access) -> Change {
    const diff::Difference& difference = access.difference;
    return {.subject = difference.subject,
            .impact = difference.impact,
            .summary = difference.summary,
            .location =
                (difference.in_old_spec ? result.before : result.after)->Locate(difference.span),
            .in_old_spec = difference.in_old_spec,
            .witness = diff::WriteAccess(shared, access),
            .breaks_by_itself = difference.impact == Impact::kBreaking};
  };
  for (const diff::AccessDifference& cause : found) {
    if (!cause.difference.cause.empty()) continue;
    Change& change = result.changes.emplace_back(make(cause));
    for (const diff::AccessDifference& effect : found) {
      if (effect.difference.cause != cause.difference.key()) continue;
      change.effects.push_back(make(effect));
      change.impact = std::max(change.impact, effect.difference.impact);
    }
  }
}

// Changes that fit no class, and that no case shows.
void AddDeclarationNotes(Diff& result) {
  const Spec& before = *result.before;
  const Spec& after = *result.after;
  const auto note = [&](std::string text, Impact impact) {
    result.notes.push_back(std::move(text));
    result.verdict = std::max(result.verdict, impact);
  };
  for (const Requirement& rule : before.requirements) {
    const uint32_t twin = IndexOf(after.requirements, rule.name);
    if (twin != kNoIndex && after.requirements[twin].error != rule.error)
      note(fmt::format("`{}` refuses with {} instead of {}", rule.name,
                       after.requirements[twin].error, rule.error),
           Impact::kCompatible);
  }
  for (const View& view : before.views) {
    const uint32_t twin = IndexOf(after.views, view.name);
    if (twin != kNoIndex && after.views[twin].error != view.error)
      note(fmt::format("`{}` refuses with {} instead of {}", view.name, after.views[twin].error,
                       view.error),
           Impact::kCompatible);
  }
  for (const auto& [spec, other, verb] :
       {std::tuple(&before, &after, "removed"), {&after, &before, "added"}}) {
    for (const Field* input : diff::OwnInputs(*spec, *other)) {
      const std::string name = diff::QualifiedName(*spec, *input);
      if (std::ranges::count(result.changes, name, &Change::subject) == 0)
        note(fmt::format("input `{}` is {}, and changed no case that was compared", name, verb),
             Impact::kCompatible);
    }
    for (const Requirement& assumption : spec->assumptions) {
      if (std::ranges::count(other->assumptions, assumption.message, &Requirement::message) == 0 &&
          IndexOf(other->assumptions, assumption.name) == kNoIndex)
        note(fmt::format("assumption `{}` is {}: {}", assumption.name, verb, assumption.message),
             Impact::kIdentical);
    }
  }
}

// A view says what it promises only at the calls that are shown it.
void AddUnshownViews(Diff& result) {
  const Spec& spec = *result.before;
  for (uint32_t view = 0; view < spec.views.size(); ++view) {
    bool is_shown = false;
    for (size_t i = 0; i < spec.code.size();
         i = spec.code[i].is_early ? spec.code[i].end.index : i + 1)
      is_shown |= spec.code[i].view_row && spec[spec.code[i].view_row].view == view;
    if (!is_shown && !spec.views[view].is_at_struct())
      result.bounds.push_back(
          fmt::format("no extern shows the view `{}` to a callee, so its rows were not compared",
                      spec.views[view].name));
  }
}

Diff Finish(Diff result) {
  std::ranges::stable_sort(result.changes, std::greater(), &Change::impact);
  if (!result.changes.empty()) result.verdict = std::max(result.verdict, result.changes[0].impact);
  return result;
}

// Every configuration of such a pair would take minutes, to give the same verdict.
bool AreStrangers(const Spec& before, const Spec& after) {
  size_t own = 0;
  size_t shared = 0;
  for (const auto& [spec, other] : {std::pair(&before, &after), {&after, &before}}) {
    for (const Field& input : spec->inputs)
      ++(IndexOf(other->inputs, input.name) == kNoIndex ? own : shared);
  }
  return own > std::max(shared, kFewInputs);
}

Diff CompareAll(Diff result, const Effort& effort) {
  const Spec& old_spec = *result.before;
  const Spec& new_spec = *result.after;
  std::future<CheckReport> old_report =
      std::async(std::launch::async, [&] { return CheckSpec(old_spec, {.effort = effort}); });
  const CheckReport new_report = CheckSpec(new_spec, {.effort = effort});
  const Spec shared = SharedInputs(old_spec, new_spec);
  diff::Coverage coverage = diff::Cover(shared, old_spec, new_spec, new_report, effort);
  result.configurations = coverage.configurations;
  result.bounds.assign(coverage.bounds.begin(), coverage.bounds.end());
  diff::GatherChanges(shared, std::move(coverage.samples), true, result);
  AddStructViews(shared, result);
  AddDeclarationNotes(result);
  AddUnshownViews(result);
  result.findings = diff::CompareFindings(shared, old_spec, old_report.get(), new_spec, new_report);
  return Finish(std::move(result));
}

}  // namespace

Spec SharedInputs(const Spec& before, const Spec& after) {
  Spec shared = diff::Join(before, after).spec;
  diff::AdmitCasesOf(after, shared);
  return shared;
}

Diff DiffSpecs(Spec before, Spec after) {
  Diff result = Begin(std::move(before), std::move(after));
  if (diff::AreTheSame(*result.before, *result.after)) return result;
  if (AreStrangers(*result.before, *result.after)) {
    Diff glance = CompareAll(result, kGlance);
    glance.bounds = {"the specs share few inputs, so only a sample was compared"};
    if (glance.verdict == Impact::kBreaking) return glance;
  }
  return CompareAll(std::move(result), {});
}

Diff DiffCases(Spec before, Spec after, const std::vector<Case>& cases) {
  Diff result = Begin(std::move(before), std::move(after));
  const Spec shared = SharedInputs(*result.before, *result.after);
  diff::Comparer comparer(shared, *result.before, *result.after);
  std::vector<diff::Sample> samples;
  size_t refused = 0;
  for (const Case& input : cases) {
    samples.push_back({input, comparer.Compare(input)});
    if (samples.back().comparison.takers != diff::Comparison::Takers::kNeither || refused++ > 0)
      continue;
    const diff::Side& side = comparer.after;
    result.notes.push_back(
        "both specs refuse a case: " +
        side.obstacle.value_or(side.too_large.value_or(diff::Obstacle{})).reason);
  }
  result.configurations = cases.size();
  result.is_of_given_cases = true;
  diff::GatherChanges(shared, std::move(samples), false, result);
  AddStructViews(shared, result);
  return Finish(std::move(result));
}

// It is compared with a spec that refuses everything.
Diff DiffOfWholeSpec(const Spec& spec, Diff::Status status) {
  const bool is_added = status == Diff::Status::kAdded;
  Spec nothing = spec;
  nothing.requirements = {
      {spec.name, {}, static_cast<ExprId>(spec.exprs.size()), "ENOENT", "there is no such spec"}};
  nothing.exprs.push_back({.type = {Kind::kBool}});
  std::vector<Case> first;
  if (const Plan plan(spec, kGlance); plan.settings() > 0) {
    plan.ForEachBatch(0, [&](const Batch& batch) {
      if (first.empty()) first.push_back(batch.cases[0]);
    });
  }
  Diff result = is_added ? DiffCases(nothing, spec, first) : DiffCases(spec, nothing, first);
  result.status = status;
  result.configurations = 0;
  result.is_of_given_cases = false;
  for (Change& change : result.changes) {
    change.summary = fmt::format("`{}` is {}", spec.name, is_added ? "added" : "deleted");
    change.location = {spec.files[0].path};
    change.in_old_spec = !is_added;
  }
  for (const Finding& finding : is_added ? CheckSpec(spec).findings : std::vector<Finding>()) {
    if (!finding.is_waived) result.findings.push_back(diff::Describe(spec, finding, true));
  }
  return result;
}

}  // namespace trampc
