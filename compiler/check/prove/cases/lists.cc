// Lists on terms. A list keeps every item that may be in it, each with when it is.
#include "compiler/check/prove/cases/term_evaluator.h"

namespace trampc::prove {
namespace {

constexpr Integer kShortRange = 32;
constexpr Integer kLongestRange = 1024;
constexpr Integer kLongestSearchedList = 256;

}  // namespace

Term TermEvaluator::Keep(List list) {
  Value shape{.kind = Kind::kList};
  shape.size = lists_.size();
  lists_.push_back(std::move(list));
  return Term::Of(shape);
}

const List& TermEvaluator::ListOf(const Term& term) {
  if (term.options.size() == 1) {
    List& list = lists_[term.options[0].shape.size];
    if (list.unroll) std::exchange(list.unroll, nullptr)(list);
    return list;
  }
  List any{CountOf(term)};
  for (const Option& option : term.options) {
    const List& one = ListOf(Term::Of(option.shape));
    any.has_more |= option.when & one.has_more;
    for (const Item& item : one.items)
      any.items.push_back({option.when & item.is_present, item.value, item.position});
  }
  return ListOf(Keep(std::move(any)));
}

Number TermEvaluator::CountOf(const Term& term) {
  Term counts;
  for (const Option& option : term.options)
    counts.Add({option.when, Value(), lists_[option.shape.size].count});
  return counts.number();
}

Term TermEvaluator::Reduce(const Expr& expr) {
  const List& list = ListOf(Evaluate(expr.operands[0]));
  const bool counts = spec.exprs[expr.operands[1]].type.kind == Kind::kBool;
  const Binding outer = loops_[expr.level];
  List kept{.has_more = list.has_more};
  for (size_t i = 0; i < list.items.size(); ++i) {
    const Item& item = list.items[i];
    Bind(expr.level, list, i);
    const Term term = EvaluateIf(item.is_present, expr.operands[1]);
    const Bool is_kept = counts ? item.is_present & term.truth() : false;
    if (!is_kept.is_false()) kept.items.push_back({is_kept, item.value, kept.count});
    kept.count = Counter(
        Fit(kept.count + (counts ? Number::Of(is_kept) : If(item.is_present, term.number(), 0))));
  }
  loops_[expr.level] = outer;
  if (!list.has_more.is_false()) {
    failures.too_long |= list.has_more & (!counts || defaults.MayFault(expr.operands[1]));
    if (counts) kept.count += If(list.has_more, Number::Unknown(0, UINT32_MAX), 0);
  }
  return expr.op == Op::kSum ? Term::Of(Kind::kInt, kept.count) : Keep(std::move(kept));
}

Term TermEvaluator::Range(Number first, Number last) {
  const Number length = Calculate(Op::kSubtract, last, first) + 1;
  const Integer most = length.high() <= kShortRange ? length.high() : unknowns.solver.Most(length);
  List list{length.low() >= 0 ? length : If(length > 0, Within(length, 0, length.high()), 0)};
  failures.too_long |= AtLeast(length, std::min(most, kLongestRange) + 1) & (most > kLongestRange);
  for (int i = 0; i < std::min(most, kLongestRange); ++i)
    list.items.push_back({length > i, Term::Of(Kind::kInt, first + i), i});
  return Keep(std::move(list));
}

Term TermEvaluator::Element(const List& list, Number index) {
  failures.evaluation |= (index < 0) | (index >= list.count);
  failures.too_long |= list.has_more;
  Term element;
  for (const Item& item : list.items)
    element.Add(item.is_present & Equal(item.position, index), item.value);
  return element;
}

Bool TermEvaluator::Contains(const Term& list, const Term& item) {
  Bool contains = false;
  for (const Option& which : list.options) {
    const List& whole = lists_[which.shape.size];
    if (!whole.path.empty() && whole.count.high() > kLongestSearchedList) {
      for (const Option& option : item.options)
        contains |= which.when & option.when & unknowns.Contains(whole.path, option);
      continue;
    }
    for (const Item& other : ListOf(Term::Of(which.shape)).items)
      contains |= which.when & other.is_present & AreEqual(other.value, item);
    failures.too_long |= which.when & whole.has_more;
  }
  return contains;
}

Term TermEvaluator::ApplyToList(const Expr& expr) {
  std::vector<Term> operands;
  for (const ExprId id : expr.operands) operands.push_back(Evaluate(id));
  if (expr.op == Op::kCount) return Term::Of(Kind::kInt, CountOf(operands[0]));
  if (expr.op == Op::kRange) return Range(operands[0].number(), operands[1].number());
  if (expr.op == Op::kElement) return Element(ListOf(operands[0]), operands[1].number());
  if (expr.op == Op::kContains) return Term::Of(Contains(operands[0], operands[1]));
  List made;
  for (const Term& operand : operands) {
    if (expr.op == Op::kList) {
      made.items.push_back({true, operand, made.count});
      made.count += 1;
      continue;
    }
    const List& part = ListOf(operand);
    failures.too_long |= part.has_more;
    for (const Item& item : part.items)
      made.items.push_back({item.is_present, item.value, made.count + item.position});
    made.count += part.count;
  }
  if (made.items.size() > limits::kListLength) throw OutOfEffort();
  if (expr.op == Op::kReverse) {
    std::ranges::reverse(made.items);
    for (Item& item : made.items) item.position = made.count - 1 - item.position;
  }
  return Keep(std::move(made));
}

}  // namespace trampc::prove
