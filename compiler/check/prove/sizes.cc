#include "compiler/check/prove/sizes.h"

namespace trampc::prove {
namespace {

constexpr size_t kSizingGates = 2'000'000;
constexpr int64_t kSizingConflicts = 100'000;
// Rules that speak of elements mostly show their bound within so many.
constexpr size_t kItemsLookedAt = 24;

// Each part of an `and` says something, even if another needs more of a list than is there. But a
// rule that cannot be worked out refuses nothing.
void AssumeParts(TermEvaluator& evaluator, ExprId rule, Bool& has_faulted) {
  const Expr& expr = evaluator.spec.exprs[rule];
  if (expr.op == Op::kAnd) {
    for (const ExprId part : expr.operands) AssumeParts(evaluator, part, has_faulted);
    return;
  }
  Bool holds;
  const Failures failures = evaluator.FailuresOf([&] { holds = evaluator.Holds(rule); });
  has_faulted |= failures.faults() | (failures.too_long & evaluator.defaults.MayFault(rule));
  evaluator.unknowns.solver.Assume(holds | has_faulted | failures.too_long);
}

void Tighten(ArgumentLimits& limits, std::span<const GivenArgument> arguments, Solver& solver) {
  limits.words = 0;
  std::vector<Bool> has_shape;
  for (const auto& [is_present, terms, end] : arguments) {
    const Number words = If(is_present, terms->words, 0);
    if (solver.May(AtLeast(words, limits.words + 1))) limits.words = solver.Most(words);
    has_shape.resize(terms->has_shape.size());
    for (size_t s = 0; s < has_shape.size(); ++s) has_shape[s] |= is_present & terms->has_shape[s];
  }
  limits.lacks_shape.clear();
  for (const Bool shape : has_shape) limits.lacks_shape.push_back(!solver.May(shape));
}

}  // namespace

Sizes MeasureSizes(const Spec& spec, const Spec& inputs, bool heeds_assumptions,
                   const TermEvaluator::Policy& policy) {
  Sizes sizes;
  // First by the lengths alone, which is often enough to keep the second round small.
  for (const size_t items : {size_t{0}, kItemsLookedAt}) {
    const Circuit circuit(kSizingGates);
    const NumberTable numbers;
    Solver solver(kSizingConflicts);
    Unknowns unknowns(inputs, solver, sizes, {items, items, true});
    TermEvaluator evaluator(spec, unknowns, policy);
    for (const auto* rules : {&spec.requirements, &spec.assumptions}) {
      for (const Requirement& rule : *rules) {
        Bool has_faulted = false;
        if (rules == &spec.requirements || heeds_assumptions)
          AssumeParts(evaluator, rule.condition, has_faulted);
      }
    }
    if (!spec.signature.group.empty() && items > 0) {
      const List& arguments = evaluator.ListOf(evaluator.Input(spec.signature.args));
      sizes.words = solver.Most(evaluator.CountWords());
      if (!solver.May(arguments.has_more))
        Tighten(sizes.argument, evaluator.GivenArguments(), solver);
      const ArgumentTerms& result = unknowns.Argument(spec.inputs[spec.signature.result].name);
      Tighten(sizes.result, std::array{GivenArgument{true, &result}}, solver);
    }
    for (const auto& [path, length] : unknowns.lengths) sizes.lengths[path] = solver.Most(length);
  }
  return sizes;
}

}  // namespace trampc::prove
