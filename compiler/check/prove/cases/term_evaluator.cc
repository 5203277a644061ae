#include "compiler/check/prove/cases/term_evaluator.h"

#include <bit>

#include "compiler/check/prove/terms/division.h"
#include "compiler/instantiate/evaluator.h"

namespace trampc::prove {
namespace {

// Changes the shape of each option.
Term Reshape(const Term& term, const auto& change) {
  Term changed;
  for (Option option : term.options) {
    change(option.shape);
    changed.Add(option);
  }
  return changed;
}

}  // namespace

TermEvaluator::TermEvaluator(const Spec& own, Unknowns& inputs, Policy policy)
    : spec(own), unknowns(inputs), policy_(std::move(policy)), answers_(spec.exprs.size()) {}

void TermEvaluator::Bind(uint8_t level, const List& list, size_t item) {
  loops_[level] = {&list, item, ++stamp_};
}

Term TermEvaluator::Evaluate(ExprId id) {
  const Expr& expr = spec.exprs[id];
  uint64_t stamp = 1;
  for (unsigned levels = expr.free_levels; levels != 0; levels &= levels - 1)
    stamp = std::max(stamp, loops_[std::countr_zero(levels)].stamp);
  if (answers_[id].first != stamp) {
    if (++steps_ > limits::kEvaluationSteps / 4) throw OutOfEffort();
    Answer answer;
    answer.failures = FailuresOf([&] { answer.value = Apply(expr); });
    answers_[id] = {stamp, std::move(answer)};
  }
  failures.Add(true, answers_[id].second.failures);
  return answers_[id].second.value;
}

Term TermEvaluator::EvaluateIf(Bool when, ExprId id) {
  Term value;
  if (!when.is_false()) {
    const Failures own = FailuresOf([&] { value = Evaluate(id); });
    failures.Add(when, own);
  }
  return value;
}

Term TermEvaluator::Constant(const Expr& expr) {
  const Kind kind = expr.type.kind;
  if (kind == Kind::kRegister) return Term::Of(Value::Of(expr.reg));
  if (kind == Kind::kLabel) return Term::Of(Value::Of(kind, expr.number));
  if (kind == Kind::kText || kind == Kind::kEnum || kind == Kind::kToken)
    return Term::Of(kind, unknowns.Intern(spec.names[expr.number]));
  return Term::Of(kind, expr.number);
}

Bool TermEvaluator::AreEqual(const Term& a, const Term& b) {
  Bool equal = false;
  for (const Option& left : a.options) {
    for (const Option& right : b.options) {
      equal |= left.when & right.when &
               (left.shape.is_register() ? Bool(SameScalar(left.shape, right.shape))
                                         : unknowns.Compare(left, right));
    }
  }
  return equal;
}

Number TermEvaluator::Fit(Number number) {
  failures.evaluation |= !Between(number, INT64_MIN, INT64_MAX);
  return Wrap(number);
}

// As Arithmetic().
Number TermEvaluator::Calculate(Op op, Number a, Number b) {
  if (op == Op::kAdd) return Fit(a + b);
  if (op == Op::kSubtract) return Fit(a - b);
  if (op == Op::kMultiply) return Fit(a * b);
  if (op == Op::kDivide || op == Op::kRemainder) {
    failures.evaluation |= Equal(b, 0) | (Equal(a, INT64_MIN) & Equal(b, -1));
    const Division division = Divide(a, b);
    return Wrap(op == Op::kDivide ? division.quotient : division.remainder);
  }
  const int most = op == Op::kShiftLeft ? 62 : 63;
  failures.evaluation |= !Between(b, 0, most);
  Number shifted;
  for (int count = most; count >= 0; --count) {
    const Bool is_it = Equal(b, count);
    if (is_it.is_false()) continue;
    shifted =
        If(is_it, op == Op::kShiftLeft ? a * (int64_t{1} << count) : ShiftRight(a, count), shifted);
  }
  return Fit(shifted);
}

Term TermEvaluator::Displace(const Term& places, Number bytes) {
  Term moved = places;
  for (auto& [when, shape, number] : moved.options) {
    // A known word is unsigned.
    const bool is_unsigned = shape.kind == Kind::kWord && shape.symbol == 0;
    const Bool fits = is_unsigned ? Between(BitRange(number, 0, 64) + bytes, 0, UINT64_MAX)
                                  : Between(number + bytes, INT64_MIN, INT64_MAX);
    failures.evaluation |= Without(when, fits);
    number = Wrap(number + bytes);
  }
  return moved;
}

Term TermEvaluator::SetBits(const Expr& expr) {
  const BitField& field = spec.bit_fields[expr.number];
  const Number word = NumberOf(expr.operands[0]);
  const Number value = NumberOf(expr.operands[1]);
  const Bool overflows = !Between(value, 0, field.mask() >> field.shift);
  failures.bit_overflow |= overflows;
  std::vector<Bool> bits = BitsOf(word, 64);
  const std::vector<Bool> added = BitsOf(value, field.width);
  for (size_t i = 0; i < added.size(); ++i) bits[field.shift + i] |= added[i];
  const Number whole = FromBits(bits, true);
  // So that a field is read back as the very term that was put in, with no gate between.
  std::map<uint64_t, Number> fields = bit_fields[word.id()];
  std::erase_if(fields, [&](const auto& known) { return (known.first & field.mask()) != 0; });
  if (BitRange(word, field.shift, field.width) == Number() && !unknowns.solver.May(overflows))
    fields[field.mask()] = value;
  bit_fields[whole.id()].merge(fields);
  return Term::Of(Kind::kWord, whole);
}

Term TermEvaluator::Memory(const Expr& expr) {
  const bool has_index = expr.operands.size() > 2;
  const Term offsets = Evaluate(expr.operands[1]);
  const Term indices = has_index ? Evaluate(expr.operands[2]) : Term::Of(Value());
  const Number scale = has_index ? NumberOf(expr.operands[3]) : 1;
  Term memory;
  Bool is_sound = false;
  for (const Option& base : Evaluate(expr.operands[0]).options) {
    for (const Option& index : indices.options) {
      for (const int factor : {1, 2, 4, 8}) {
        for (Option place : offsets.options) {
          place.when &= base.when & index.when & Equal(scale, factor);
          if (place.when.is_false() ||
              !PointAt(place.shape, Segment(expr.number), base.shape, index.shape, factor).empty())
            continue;
          is_sound |= place.when;
          memory.Add(place);
        }
      }
    }
  }
  failures.evaluation |= !is_sound;
  return memory;
}

Term TermEvaluator::Apply(const Expr& expr) {
  const std::vector<ExprId>& operands = expr.operands;
  const Binding& loop = loops_[expr.level];
  using enum Op;
  switch (expr.op) {
    case kConstant: return Constant(expr);
    case kInput: return Input(expr.number);
    case kAbi: return AbiValue(static_cast<AbiFact>(expr.number));
    case kVariable: return loop.list->items[loop.item].value;
    case kPosition: return Term::Of(Kind::kInt, loop.list->items[loop.item].position);
    case kEarlier: {
      const auto items = std::span(loop.list->items).first(loop.item);
      return Keep({loop.list->items[loop.item].position, {items.begin(), items.end()}});
    }
    case kField: return FieldOf(Evaluate(operands[0]), expr.number);
    case kNot: return Term::Of(!Holds(operands[0]));
    case kAnd:
    case kOr: {
      const Bool first = Holds(operands[0]);
      const Bool second = EvaluateIf(expr.op == kAnd ? first : !first, operands[1]).truth();
      return Term::Of(expr.op == kAnd ? first & second : first | second);
    }
    case kEqual:
    case kLess:
    case kAdd:
    case kSubtract:
    case kMultiply:
    case kDivide:
    case kRemainder:
    case kShiftLeft:
    case kShiftRight:
    case kDistance: {
      const Term a = Evaluate(operands[0]);
      const Term b = Evaluate(operands[1]);
      if (expr.op == kEqual) return Term::Of(AreEqual(a, b));
      if (expr.op == kLess) return Term::Of(a.number() < b.number());
      return Term::Of(Kind::kInt, Calculate(expr.op == kDistance ? kSubtract : expr.op, a.number(),
                                            b.number()));
    }
    case kConditional: {
      const Bool condition = Holds(operands[0]);
      Term chosen;
      chosen.Add(condition, EvaluateIf(condition, operands[1]));
      chosen.Add(!condition, EvaluateIf(!condition, operands[2]));
      return chosen;
    }
    case kList:
    case kConcatenate:
    case kRange:
    case kReverse:
    case kCount:
    case kElement:
    case kContains: return ApplyToList(expr);
    case kFilter:
    case kSum: return Reduce(expr);
    case kToWord:
    case kRetag: return Term::Of(expr.type.kind, NumberOf(operands[0]));
    case kDisplace: {
      const Term places = Evaluate(operands[0]);
      return Displace(places, NumberOf(operands[1]));
    }
    case kSetBits: return SetBits(expr);
    case kSlot: {
      Value slot{.kind = Kind::kSlot};
      slot.slot = expr.number;
      return Term::Of(slot, frame->slots[expr.number].offset);
    }
    case kResize:
      return Reshape(Evaluate(operands[0]), [&](Value& shape) { Resize(shape, expr.number); });
    case kAddressOf:
      return Reshape(Evaluate(operands[0]), [](Value& shape) { shape.kind = Kind::kSlotAddress; });
    case kMemory: return Memory(expr);
    case kFrameSize: return Term::Of(Kind::kInt, frame->size);
    case kVia:
    case kQuote: break;  // FindUnmodelledPart keeps these out.
  }
  throw std::logic_error("an expression has no meaning on terms");
}

}  // namespace trampc::prove
