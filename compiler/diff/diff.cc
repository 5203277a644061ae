#include "compiler/diff/diff.h"

#include <fmt/format.h>

#include "compiler/check/prove/unmodelled.h"
#include "compiler/check/search/parallel.h"
#include "compiler/diff/changes.h"
#include "compiler/diff/difference_search.h"
#include "compiler/diff/examples.h"
#include "compiler/diff/findings.h"
#include "compiler/diff/join.h"
#include "compiler/diff/prove/proof.h"

namespace trampc {
namespace {

using diff::IndexOf;

// The checks only tell which findings came or went, and each witness is tried on the other spec
// too.
const CheckOptions kBriefCheck = {.is_quick = true, .search_effort = search::kFullEffort / 3};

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
  for (const Field& input : before.inputs) {
    const uint32_t twin = IndexOf(after.inputs, input.name);
    if (twin == kNoIndex || !input.domain.is_address) continue;
    const auto symbol = [](const Field& it) { return it.spelling.empty() ? it.name : it.spelling; };
    if (symbol(after.inputs[twin]) != symbol(input))
      note(fmt::format("`{}` is the symbol `{}` instead of `{}`", input.name,
                       symbol(after.inputs[twin]), symbol(input)),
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

// Returns whether the two specs may differ in a case that was not compared.
bool Prove(const diff::Joint& joint, diff::DifferenceSearch& search, const DiffOptions& options,
           Diff& result) {
  const Spec& before = *result.before;
  const Spec& after = *result.after;
  for (const Spec* spec : {&before, &after}) {
    if (const std::optional<std::string> bound = prove::FindUnmodelledPart(*spec)) {
      result.bounds = {*bound};
      return true;
    }
  }
  const std::vector<prove::Part> parts = prove::PartsOf(before);
  // One more task asks which cases each spec accepts. Witnesses are taken in the order of the
  // tasks.
  std::vector<prove::DiffProof> proofs(parts.size() + 1);
  std::vector<std::vector<Case>> witnesses(proofs.size());
  ShareTasks(proofs.size(), [&](size_t i) {
    diff::Comparer comparer(joint.spec, before, after);
    const auto breaks = [&](const Case& input) {
      return std::ranges::count(comparer.Compare(witnesses[i].emplace_back(input)).differences.all,
                                Impact::kBreaking, &diff::Difference::impact) > 0;
    };
    const prove::SpecPair pair{joint.spec, before, after, breaks, options.progress};
    proofs[i] =
        i < parts.size() ? prove::ProveNoBreak(pair, parts[i]) : prove::ProveStillAccepted(pair);
  });
  std::set<std::string> bounds;
  for (size_t i = 0; i < proofs.size(); ++i) {
    for (const Case& input : witnesses[i]) search.Take(input);
    result.has_cases_set_aside |= proofs[i].has_cases_set_aside;
    bounds.merge(proofs[i].bounds);
  }
  result.bounds.assign(bounds.begin(), bounds.end());
  if (bounds.empty()) result.method = Method::kProof;
  return !bounds.empty() || std::ranges::any_of(proofs, &prove::DiffProof::may_differ);
}

// Likewise.
bool CompareCases(const diff::Joint& joint, diff::DifferenceSearch& search,
                  const DiffOptions& options, Diff& result) {
  result.method = Method::kSearch;
  if (options.only_proves) return Prove(joint, search, options, result);
  if (search.ListAll(options.is_quick ? search::kFullEffort : search::kListingEffort)) {
    // The list has no case with known addresses, which have other encodings.
    search.SampleUpTo(search::kShortEffort);
    result.method = Method::kEnumeration;
    return false;
  }
  search.SampleUpTo(search::kFullEffort);
  return options.is_quick || Prove(joint, search, options, result);
}

Diff CompareAll(Diff result, const DiffOptions& options) {
  const Spec& old_spec = *result.before;
  const Spec& new_spec = *result.after;
  const CheckReport old_report = CheckSpec(old_spec, kBriefCheck);
  const CheckReport new_report = CheckSpec(new_spec, kBriefCheck);
  const diff::Joint joint = diff::Join(old_spec, new_spec);
  const Spec& shared = joint.spec;
  diff::DifferenceSearch search(shared, old_spec, new_spec);
  if (!options.only_proves) {
    search.TakeWitnesses(old_spec, old_report);
    search.TakeWitnesses(new_spec, new_report);
  }
  const bool may_differ = CompareCases(joint, search, options, result);

  result.configurations = search.samples.size();
  if (result.method == Method::kSearch) result.bounds.push_back(SearchBound(result.configurations));
  for (const diff::Sample& sample : search.samples) {
    const std::string& doubt = sample.comparison.doubt;
    if (result.method == Method::kEnumeration && !doubt.empty() &&
        std::ranges::count(result.bounds, doubt) == 0)
      result.bounds.push_back(doubt);
  }
  for (const std::string& name : joint.new_types)
    result.bounds.push_back(
        fmt::format("the type of `{}` changed, so only values of the old type were tried", name));
  for (const std::string& bound : new_report.bounds) {
    if (result.method != Method::kProof && bound != SearchBound(new_report.configurations))
      result.bounds.push_back("the check of the new spec has a bound: " + bound);
  }
  if (may_differ || !joint.new_types.empty() || search.differs_where_assumed_away())
    result.verdict = Impact::kBytesOnly;
  diff::GatherChanges(shared, std::move(search.samples), true, result);
  AddStructViews(shared, result);
  AddDeclarationNotes(result);
  AddUnshownViews(result);
  result.findings = diff::CompareFindings(shared, old_spec, old_report, new_spec, new_report);
  if (may_differ && result.changes.empty())
    result.notes.emplace_back(
        "no case that was tried shows a change, but the specs were not shown to be identical");
  return Finish(std::move(result));
}

}  // namespace

Spec SharedInputs(const Spec& before, const Spec& after) { return diff::Join(before, after).spec; }

Diff DiffSpecs(Spec before, Spec after, const DiffOptions& options) {
  Diff result = Begin(std::move(before), std::move(after));
  if (diff::AreTheSame(*result.before, *result.after)) return result;
  try {
    return CompareAll(result, options);
  } catch (const std::length_error& limit) {
    ThrowPastLimit(*result.after, limit);
  }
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
  result.method = Method::kGiven;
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
  const CheckReport report = CheckSpec(spec, {.is_quick = true});
  std::vector<Case> first;
  if (report.simplest_case) first.push_back(*report.simplest_case);
  Diff result = is_added ? DiffCases(nothing, spec, first) : DiffCases(spec, nothing, first);
  result.status = status;
  result.configurations = 0;
  result.is_of_given_cases = false;
  result.method = Method::kProof;
  for (Change& change : result.changes) {
    change.summary = fmt::format("`{}` is {}", spec.name, is_added ? "added" : "deleted");
    change.location = {spec.files[0].path};
    change.in_old_spec = !is_added;
  }
  for (const Finding& finding : is_added ? report.findings : std::vector<Finding>()) {
    if (!finding.is_waived) result.findings.push_back(diff::Describe(spec, finding, true));
  }
  return result;
}

}  // namespace trampc
