#include "compiler/check/prove/prove.h"

#include "compiler/check/prove/sizes.h"
#include "compiler/check/prove/spec_terms.h"
#include "compiler/check/prove/unmodelled.h"

namespace trampc::prove {
namespace {

Bool AdmitsAll(SpecTerms& terms, const auto& then) {
  Bool all = true;
  for (const auto* rules : {&terms.spec.requirements, &terms.spec.assumptions}) {
    for (const Requirement& rule : *rules) all &= then(terms.Admits(rule));
  }
  return all;
}

void FireWaivers(Attempt& attempt, SpecTerms& terms, const Examination& examination,
                 SpecProof& proof) {
  const std::vector<Waiver>& waivers = terms.spec.waivers;
  for (size_t i = 0; i < waivers.size(); ++i) {
    for (const Check check : waivers[i].checks) {
      // What a stray store hits depends on the whole frame, so no more is asked of its waiver.
      if (examination.has_fired(i, check) || examination.has_fired(i, Check::kBounds)) continue;
      Bool fails = !terms.alarms.Heeds(check);
      for (const Alarm& alarm : terms.alarms.all)
        fails |= alarm.check == check ? alarm.when() : false;
      const auto fires = [&](const Case& input) {
        examination.examine(input);
        return examination.has_fired(i, check);
      };
      if (attempt.Find(fails & terms.IsInForce(waivers[i]), fires).has_value())
        proof.may_fire.emplace(i, check);
    }
  }
}

void ProveWithin(Attempt& attempt, Part part, const Examination& examination, SpecProof& proof) {
  SpecTerms terms(attempt.unknowns.spec, attempt.unknowns);
  AdmitsAll(terms, [&](Bool admits) {
    attempt.solver.Assume(admits);
    return true;
  });
  terms.KeepTo(part);
  // Until a store has strayed, the waiver that lets it may be unused.
  for (size_t i = 0; i < terms.spec.waivers.size(); ++i) {
    if (std::ranges::count(terms.spec.waivers[i].checks, Check::kBounds) > 0 &&
        !examination.has_fired(i, Check::kBounds))
      terms.alarms.ignored.erase(Check::kBounds);
  }
  Vocabulary vocabulary(attempt.unknowns);
  // The questions that depend on no case need one for their witness.
  if (attempt.Find(true, examination.examine).has_value()) {
    terms.Compile();
    terms.Run(vocabulary, examination.progress);
  }
  FireWaivers(attempt, terms, examination, proof);
  std::vector<Question> questions;
  for (const Alarm& alarm : terms.alarms.all)
    questions.push_back({&terms.spec, alarm, alarm.check ? terms.IsWaived(*alarm.check) : false});
  attempt.Settle(questions, examination.examine, examination.progress);
}

// The proof above takes the lists that follow from `hooks` as given. Is each hook in one of them?
void ProveHooksAreSortedOut(Attempt& attempt, uint32_t input, const Examination& examination) {
  const Spec& spec = attempt.unknowns.spec;
  const Field& hooks = spec.inputs[input];
  const Defaults defaults(spec);
  const auto follows = [&](const Field& field) {
    return field.domain.type.kind == Kind::kList && defaults.Reads(field, input);
  };
  SpecTerms terms(spec, attempt.unknowns, [&](const Field& field, const std::string& /*path*/) {
    return follows(field) ? TermEvaluator::Use::kAlways : TermEvaluator::Use::kSometimes;
  });
  TermEvaluator& evaluator = terms.evaluator;
  Bool drops_one = false;
  for (const Item& hook : evaluator.ListOf(evaluator.Input(input)).items) {
    const uint32_t identity = hook.value.options[0].shape.size;
    Bool is_dropped = hook.is_present;
    for (uint32_t i = 0; i < spec.inputs.size(); ++i) {
      if (!follows(spec.inputs[i]) || defaults.IsOnlySortedOut(i)) continue;
      for (const Item& item : evaluator.ListOf(evaluator.Input(i)).items) {
        for (const Option& option : item.value.options)
          is_dropped &= !(item.is_present & option.when & (option.shape.size == identity));
      }
    }
    drops_one |= is_dropped;
  }
  if (!attempt.solver.May(drops_one)) return;
  const Bool is_allowed = AdmitsAll(terms, [](Bool admits) { return admits; });
  if (attempt.Find(drops_one & is_allowed, examination.examine) == true) return;
  // If a list was cut short, the rules may allow a longer one with such a hook.
  if (attempt.unknowns.cut.empty()) drops_one &= is_allowed;
  // A waiver that depends on the hooks may hold of one, and yet not of more.
  Bool is_waived = false;
  for (const Waiver& waiver :
       std::span(spec.waivers).first(std::min<size_t>(spec.waivers.size(), 64))) {
    if (std::ranges::count(waiver.checks, Check::kCallee) > 0 &&
        !defaults.Reads(waiver.condition, input))
      is_waived |= terms.IsInForce(waiver);
  }
  attempt.Settle({{&spec, {hooks.span, Check::kCallee, "", {drops_one}}, is_waived}},
                 examination.examine, {});
}

}  // namespace

SpecProof ProveSpec(const Spec& spec, Part part, const Examination& examination,
                    const Effort& effort) {
  SpecProof proof;
  if (const std::optional<std::string> bound = FindUnmodelledPart(spec)) {
    proof.bounds = {*bound};
    return proof;
  }
  static_cast<Proof&>(proof) = TryToProve(
      spec, [&] { return MeasureSizes(spec, spec, true); }, effort,
      [&](Attempt& attempt) {
        ProveWithin(attempt, part, examination, proof);
        const Defaults defaults(spec);
        for (uint32_t input = 0; part == Part::kInBounds && input < spec.inputs.size(); ++input) {
          if (!defaults.IsOnlySortedOut(input) ||
              FindHookCode(spec, spec.inputs[input]) == kNoIndex)
            continue;
          Attempt with_few(spec, attempt.unknowns.sizes, {2, 4}, effort);
          ProveHooksAreSortedOut(with_few, input, examination);
          attempt.bounds.merge(with_few.bounds);
        }
      });
  return proof;
}

}  // namespace trampc::prove
