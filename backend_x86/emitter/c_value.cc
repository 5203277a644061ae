#include "backend_x86/emitter/c_value.h"

#include <fmt/format.h>

#include <array>
#include <optional>

#include "backend_x86/emitter/c_text.h"

namespace trampc::emitter {
namespace {

struct Operator {
  Op op;
  const char* sign;
  const char* checked;
  Binding binding;
};

constexpr auto kArithmetic = std::to_array<Operator>({
    {Op::kAdd, "+", "jit_add", Binding::kSum},
    {Op::kSubtract, "-", "jit_subtract", Binding::kSum},
    {Op::kMultiply, "*", "jit_multiply", Binding::kProduct},
    {Op::kDivide, "/", "jit_divide", Binding::kProduct},
    {Op::kRemainder, "%", "jit_remainder", Binding::kProduct},
    {Op::kShiftLeft, "<<", "jit_shift_left", Binding::kShift},
    {Op::kShiftRight, ">>", "jit_shift_right", Binding::kShift},
});

Binding Tighter(Binding binding) { return static_cast<Binding>(static_cast<int>(binding) - 1); }

// Nothing if C's own operator could fail. The extremes lie at the corners.
std::optional<Range> RangeOfPlain(Op op, Range a, Range b) {
  const bool divides = op == Op::kDivide || op == Op::kRemainder;
  if ((divides && b.low < 1) || (op == Op::kShiftLeft && a.low < 0)) return std::nullopt;
  if (op == Op::kRemainder) return Range{a.low < 0 ? 1 - b.high : 0, b.high - 1};
  std::optional<Range> range;
  for (const int64_t left : {a.low, a.high}) {
    for (const int64_t right : {b.low, b.high}) {
      const std::optional<int64_t> corner = Arithmetic(op, left, right);
      if (!corner) return std::nullopt;
      range = range.value_or(Range{*corner, *corner}).With({*corner, *corner});
    }
  }
  return range;
}

}  // namespace

CValue CValue::Number(int64_t number) {
  return {NumberLiteral(number),
          number < 0 ? Binding::kUnary : Binding::kPrimary,
          {number, number},
          true};
}

CValue CValue::Read(std::string text, Range range) {
  return {.text = std::move(text), .range = range.With({0, 0})};
}

CValue CValue::Truth(std::string text, Binding binding) {
  return {std::move(text), binding, {0, 1}, true};
}

std::string CValue::Bound(Binding loosest) const {
  return binding > loosest ? "(" + text + ")" : text;
}

CValue CValue::As(std::string other_text) const {
  return {.text = std::move(other_text), .range = range, .registers = registers};
}

CValue Both(const CValue& a, const CValue& b) {
  if (a.text.empty() || b.text.empty()) return a.text.empty() ? b : a;
  return CValue::Truth(a.Bound(Binding::kAnd) + " && " + b.Bound(Binding::kAnd), Binding::kAnd);
}

CValue Either(const CValue& a, const CValue& b) {
  if (a.text.empty() || b.text.empty()) return {};
  // Compilers warn of && within || that has no brackets.
  const auto side = [](const CValue& it) {
    return it.binding == Binding::kOr ? it.text : it.Bound(Binding::kComparison);
  };
  return CValue::Truth(side(a) + " || " + side(b), Binding::kOr);
}

CValue Negated(const CValue& truth) {
  return CValue::Truth("!" + truth.Bound(Binding::kUnary), Binding::kUnary);
}

CValue Compared(const CValue& a, const std::string& relation, const CValue& b) {
  // Compilers warn of a `!` on the left, and of comparing a thing with itself.
  const std::string left = a.text.starts_with('!') ? "(" + a.text + ")" : a.Bound(Binding::kSum);
  if (a.text == b.text && a.text.find("jit_") == std::string::npos)
    return CValue::Truth(relation.back() == '=' && relation != "!=" ? "true" : "false");
  return CValue::Truth(fmt::format("{} {} {}", left, relation, b.Bound(Binding::kSum)),
                       Binding::kComparison);
}

CValue Chosen(const CValue& condition, const CValue& then, const CValue& otherwise) {
  CValue choice{fmt::format("{} ? {} : {}", condition.Bound(Binding::kOr), then.Bound(Binding::kOr),
                            otherwise.text),
                Binding::kChoice, then.range.With(otherwise.range),
                then.is_narrow && otherwise.is_narrow, then.registers};
  choice.registers.insert(otherwise.registers.begin(), otherwise.registers.end());
  return choice;
}

CValue Calculated(Op op, const CValue& a, const CValue& b) {
  const Operator& how = *std::ranges::find(kArithmetic, op, &Operator::op);
  const std::optional<Range> range = RangeOfPlain(op, a.range, b.range);
  if (!range) return CValue::Read(fmt::format("{}(j, {}, {})", how.checked, a.text, b.text));
  if (a.is_constant() && b.is_constant())
    return CValue::Number(*Arithmetic(op, a.range.low, b.range.low));
  if (how.binding == Binding::kSum && b.text == "0") return a;
  if (op == Op::kAdd && a.text == "0") return b;
  const bool shifts = how.binding == Binding::kShift;
  const bool is_narrow = a.is_narrow && (b.is_narrow || shifts);
  const bool widens = is_narrow && (shifts || !range->IsIn({INT32_MIN, INT32_MAX}));
  // Compilers warn of a sum within a shift that has no brackets.
  const std::string left = widens ? "(int64_t)" + a.Bound(Binding::kUnary)
                                  : a.Bound(shifts ? Binding::kProduct : how.binding);
  const std::string right = b.Bound(shifts ? Binding::kProduct : Tighter(how.binding));
  return {fmt::format("{} {} {}", left, how.sign, right), how.binding, *range,
          is_narrow && !widens};
}

CValue Confined(const CValue& value, Range range, const std::string& message) {
  if (value.range.IsIn(range)) return value;
  return CValue::Read(
      fmt::format("jit_in_range(j, {}, {}, {}, {})", value.text, NumberLiteral(range.low),
                  NumberLiteral(range.high), StringLiteral(message)),
      range);
}

}  // namespace trampc::emitter
