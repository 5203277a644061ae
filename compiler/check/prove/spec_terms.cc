#include "compiler/check/prove/spec_terms.h"

#include "compiler/check/prove/code/frame_terms.h"

namespace trampc::prove {

std::vector<Part> PartsOf(const Spec& spec) {
  const auto waives_bounds = [](const Waiver& it) {
    return std::ranges::count(it.checks, Check::kBounds) > 0;
  };
  if (std::ranges::none_of(spec.waivers, waives_bounds)) return {Part::kInBounds};
  return {Part::kInBounds, Part::kStraying};
}

void SpecTerms::KeepTo(Part part) {
  Solver& solver = evaluator.unknowns.solver;
  solver.Assume(IsWaived(Check::kBounds) ^ (part == Part::kInBounds));
  for (const Waiver& waiver : spec.waivers) {
    for (const Check check : waiver.checks) {
      if (part == Part::kStraying && !solver.May(!IsWaived(check))) alarms.ignored.insert(check);
    }
  }
}

Bool SpecTerms::Admits(const Requirement& rule) {
  Bool holds;
  const Failures failures = evaluator.FailuresOf([&] { holds = evaluator.Holds(rule.condition); });
  // An `assume` that cannot be worked out sets nothing aside, and is no fault.
  alarms.Stop(rule.span, rule.error.empty() ? Failures{.too_long = failures.too_long} : failures,
              true);
  return holds | failures.faults() | failures.too_long;
}

void SpecTerms::Compile() {
  frame = LayOutFrame(evaluator, alarms);
  evaluator.frame = &frame;
  contract.emplace(evaluator, frame, alarms);
  CheckFrame(spec, frame, contract->return_bytes, alarms);
  if (spec.code.empty()) return;
  steps = Unroll(evaluator, alarms);
  code.emplace(evaluator, steps, alarms);
}

void SpecTerms::Run(Vocabulary& vocabulary, const Progress& progress, Watcher* watcher) {
  if (!code) return;
  machine.emplace(evaluator, *contract, *code, alarms, vocabulary, watcher)
      .Run(steps, IsWaived(Check::kUnwritten), progress);
  for (uint32_t input = 0; input < spec.inputs.size(); ++input) {
    if (!evaluator.defaults.IsOnlySortedOut(input)) CheckHooksAreCalled(input);
  }
}

uint32_t FindHookCode(const Spec& spec, const Field& list) {
  if (list.domain.type.element != Kind::kRecord) return kNoIndex;
  const std::vector<Field>& fields = spec.records[list.domain.type.detail].fields;
  const auto code = std::ranges::find_if(fields, [](const Field& field) {
    return field.domain.callee && field.spelling == "=SYMBOL";
  });
  return code != fields.end() ? code - fields.begin() : kNoIndex;
}

void SpecTerms::CheckHooksAreCalled(uint32_t input) {
  const Field& list = spec.inputs[input];
  const uint32_t field = FindHookCode(spec, list);
  if (field == kNoIndex) return;
  // A case that gives what would follow from the hooks has the last word on them.
  Bool is_overruled = false;
  for (const Field& other : spec.inputs) {
    if (other.domain.type.kind == Kind::kList && evaluator.defaults.Matters(other) &&
        evaluator.defaults.Reads(other, input))
      is_overruled |= evaluator.unknowns.IsGiven(other.name);
  }
  for (const Item& hook : evaluator.ListOf(evaluator.Input(input)).items) {
    for (const Option& address : evaluator.FieldOf(hook.value, field).options) {
      alarms.Add(list.span, Check::kCallee,
                 Without(hook.is_present & address.when,
                         is_overruled | machine->reached[address.shape.symbol]));
    }
  }
}

Bool SpecTerms::IsInForce(const Waiver& waiver) {
  Bool holds;
  const Failures failures =
      evaluator.FailuresOf([&] { holds = evaluator.Holds(waiver.condition); });
  return Without(holds, failures.faults() | failures.too_long);
}

Bool SpecTerms::IsWaived(Check check) {
  Bool is_waived = false;
  for (const Waiver& waiver :
       std::span(spec.waivers).first(std::min<size_t>(spec.waivers.size(), 64))) {
    if (std::ranges::count(waiver.checks, check) > 0) is_waived |= IsInForce(waiver);
  }
  return is_waived;
}

}  // namespace trampc::prove
