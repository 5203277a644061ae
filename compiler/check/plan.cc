// Deciding the scalars. plan_visit.cc puts them together with lists.
#include "compiler/check/plan.h"

#include <fmt/format.h>

#include <algorithm>

#include "compiler/instantiate/work_limit.h"

namespace trampc {
namespace {

constexpr size_t kDecisionsPerSetting = 100;
constexpr size_t kStepsToSurveyAStatement = 20;

}  // namespace

Plan::Plan(const Spec& spec, const Effort& effort)
    : spec_(spec), effort_(effort), traits_(spec), base_(spec), candidates_(spec.inputs.size()) {
  try {
    const WorkLimit limit(limits::kPlanningSteps);
    ChooseSettings();
    ChooseLists();
  } catch (const WorkLimit::Reached&) {
    throw std::length_error(
        fmt::format("specs whose cases take more than {} steps to choose", limits::kPlanningSteps));
  }
}

void Plan::ChooseSettings() {
  for (size_t i = 0; i < spec_.inputs.size(); ++i) {
    const Field& input = spec_.inputs[i];
    if (input.domain.type.kind == Kind::kList) {
      base_.inputs[i] = base_.MakeList({});
      continue;
    }
    candidates_[i] = Candidates(spec_, traits_, input, base_, bounds_);
    for (Value& value : candidates_[i])
      value = NameUnknownWords(spec_, value, input.domain.type.detail, input.name, base_);
    if (input.fallback == kNoExpr) base_.inputs[i] = candidates_[i][0];
  }
  ChooseResults();
  const bool has_lists = std::ranges::any_of(
      spec_.inputs, [](const Field& input) { return input.domain.type.kind == Kind::kList; });
  if (const std::optional<Foreign>& foreign = traits_.foreign; foreign && has_lists) {
    bounds_.insert(
        fmt::format("{}:{}: the choice of cases does not allow for {}, so only some lists and "
                    "signatures were tried",
                    spec_.files[foreign->span.file].path, foreign->span.line, foreign->what));
  }
  must_encode_ = !EncodingAlwaysFits(spec_, traits_, bounds_);

  Case scalars = base_;
  std::vector<uint32_t> choices(spec_.inputs.size(), kNoIndex);
  Evaluator evaluator(spec_);
  Decide(scalars, choices, evaluator);
  MarkDominated();
}

void Plan::ChooseLists() {
  Evaluator evaluator(spec_);
  for (ScalarSetting& setting : settings_) {
    setting.separation = Separate(spec_, traits_, setting.survey, bounds_);
    evaluator.Start(setting.scalars);
    for (const Group group : {kSignature, kHooks}) {
      GroupUse use = setting.survey.groups[group];
      if (group == kSignature)
        use.scalars[kNoIndex] = evaluator.placement().result_in_memory ? 1 : 0;
      const auto [plan, is_new] = group_plans_[group].try_emplace(std::move(use));
      if (is_new)
        plan->second =
            PlanGroup(spec_, traits_, group, plan->first, effort_, setting.scalars, bounds_);
      setting.contexts[group] = &plan->second;
    }
  }
  std::erase_if(settings_, [](const ScalarSetting& setting) {
    return setting.contexts[kSignature]->empty() || setting.contexts[kHooks]->empty();
  });
}

// Results that the spec and the ABI treat alike are one candidate.
void Plan::ChooseResults() {
  if (spec_.signature.group.empty()) return;
  std::vector<Value>& results = candidates_[spec_.signature.result];
  std::vector<Value> kept;
  std::map<std::vector<int64_t>, size_t> classes;
  Case probe = base_;
  Evaluator evaluator(spec_);
  for (const Value& result : results) {
    probe.inputs[spec_.signature.result] = result;
    evaluator.Start(probe);
    std::vector<int64_t> behaviour =
        evaluator.placement().result_in_memory ? std::vector<int64_t>() : AbiShape(result);
    for (const ExprId term : traits_.result_terms) behaviour.push_back(TryNumber(evaluator, term));
    const auto [known, is_new] = classes.emplace(behaviour, kept.size());
    if (is_new) kept.push_back(result);
    if (!evaluator.placement().result_in_memory && IsMoreDemanding(result, kept[known->second]))
      kept[known->second] = result;
  }
  results = std::move(kept);
}

void Plan::Decide(Case& scalars, std::vector<uint32_t>& choices, Evaluator& evaluator) {
  if (settings_.size() == effort_.settings ||
      ++decisions_ > kDecisionsPerSetting * effort_.settings) {
    bounds_.insert(fmt::format("only the first {} settings of the scalar inputs were tried",
                               settings_.size()));
    return;
  }
  uint32_t next = kNoIndex;
  // The machine reads these two itself.
  for (const uint32_t input : {spec_.signature.result, spec_.signature.variadic}) {
    if (input != kNoIndex && choices[input] == kNoIndex) next = input;
  }
  try {
    if (next == kNoIndex) {
      WorkLimit::Charge(kStepsToSurveyAStatement * spec_.code.size());
      evaluator.Start(scalars);
      Survey survey = SurveySpec(traits_, choices, evaluator);
      bounds_.merge(survey.bounds);
      if (!spec_.signature.group.empty())
        survey.scalars.insert({spec_.signature.result, spec_.signature.variadic});
      std::map<uint32_t, uint32_t> key;
      for (const uint32_t input : survey.scalars) key[input] = choices[input];
      // Settings that leave the lists different rules are different too.
      for (const GroupUse& use : survey.groups) {
        for (const ExprId rule : use.requirements) key[spec_.inputs.size() + rule] = 0;
        for (const LengthLimit& limit : use.length_limits) key[kNoIndex - key.size()] = limit.most;
      }
      for (const ExprId rule : survey.mixed_requirements) key[spec_.inputs.size() + rule] = 0;
      if (!survey.is_refused && distinct_.insert(key).second)
        settings_.push_back({scalars, choices, std::move(survey)});
      return;
    }
  } catch (const Undecided& undecided) {
    next = undecided.input;
  }
  for (choices[next] = 0; choices[next] < candidates_[next].size(); ++choices[next]) {
    scalars.inputs[next] = candidates_[next][choices[next]];
    Decide(scalars, choices, evaluator);
  }
  choices[next] = kNoIndex;
  scalars.inputs[next] = base_.inputs[next];
}

// Where the code ignores the result, returning a wide integer whole implies returning a narrow one.
void Plan::MarkDominated() {
  if (spec_.signature.group.empty()) return;
  Evaluator evaluator(spec_);
  std::map<std::vector<uint32_t>, std::vector<std::pair<int64_t, ScalarSetting*>>> alike;
  for (ScalarSetting& setting : settings_) {
    evaluator.Start(setting.scalars);
    const Placement& placement = evaluator.placement();
    const auto is_integer = [](const WordPlace& word) { return IsGeneral(word.reg); };
    if (setting.survey.steers_by_result || placement.result_in_memory ||
        !std::ranges::all_of(placement.result_words, is_integer))
      continue;
    const bool is_waived = std::ranges::any_of(spec_.waivers, [&](const Waiver& waiver) {
      return waiver.checks == std::vector{Check::kResult} &&
             traits_.exprs[waiver.condition].groups == 0 &&
             TryNumber(evaluator, waiver.condition) != 0;
    });
    std::vector<uint32_t> others = setting.choices;
    others[spec_.signature.result] = 0;
    const int64_t size =
        setting.scalars.inputs[spec_.signature.result].items[argument_field::kSize].number;
    alike[others].emplace_back(is_waived ? -1 : size, &setting);
  }
  for (const auto& [others, settings] : alike) {
    const ScalarSetting* widest = std::ranges::max_element(settings, {}, [](const auto& entry) {
                                    return entry.first;
                                  })->second;
    for (const auto& [size, setting] : settings)
      setting->is_dominated = setting != widest && setting->survey.groups == widest->survey.groups;
  }
}

bool Plan::has_fallible_rule() const {
  return std::ranges::any_of(spec_.requirements, [&](const Requirement& rule) {
    return traits_.exprs[rule.condition].may_fault;
  });
}

size_t Plan::full_settings() const {
  return std::max<size_t>(1, std::ranges::count(settings_, false, &ScalarSetting::is_dominated));
}

}  // namespace trampc
