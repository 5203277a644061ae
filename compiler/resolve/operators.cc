// Unary, binary and conditional operators, and the types that they take.
#include <algorithm>

#include "compiler/resolve/context.h"

namespace trampc::resolve {
namespace {

ExprId ResolveUnary(Context& context, const Term& term, const Scope& scope) {
  const Term& operand = term.children[0];
  if (term.text == "not")
    return Not(context, Resolve(context, operand, scope, Kind::kBool), term.span);
  if (term.text == "&") {
    return context.Make(Op::kAddressOf, Kind::kSlotAddress,
                        {Resolve(context, operand, scope, Kind::kSlot)}, term.span);
  }
  const ExprId value = Resolve(context, operand, scope, Kind::kInt);
  return context.Make(Op::kSubtract, Kind::kInt, {context.Constant(Kind::kInt, 0), value},
                      term.span);
}

ExprId ResolveWhere(Context& context, const Term& term, const Scope& scope) {
  const ExprId list = Resolve(context, term.children[0], scope, Kind::kList);
  const Loop loop(context, list, term.span);
  const ExprId condition =
      Resolve(context, term.children[1], scope.With("it", loop.variable), Kind::kBool);
  return context.Make({.op = Op::kFilter,
                       .type = context.TypeOf(list),
                       .level = loop.level,
                       .operands = {list, condition}},
                      term.span);
}

// Records have no identity, so `p in list` asks which input the loop that binds p runs over.
ExprId IsLoopOver(Context& context, ExprId record, ExprId list, Span span) {
  if (context[record].op == Op::kVariable && context[list].op == Op::kInput) {
    ExprId source = context.loops[context[record].level];
    while (context[source].op == Op::kFilter || context[source].op == Op::kReverse)
      source = context[source].operands[0];
    if (context[source].op == Op::kInput) return context.Constant(Kind::kBool, source == list);
  }
  context.Fail("type", span,
               "`in` can ask of a record only whether its loop runs over a given input");
}

void RequireComparable(const Context& context, Type type, Span span) {
  const Kind kind = type.kind;
  if (!IsNumeric(kind) && kind != Kind::kEnum && kind != Kind::kText && kind != Kind::kRegister) {
    context.Fail("type", span, "{} cannot be compared", context.Describe(type));
  }
}

ExprId ResolveMembership(Context& context, ExprId item, ExprId list, const Term& term) {
  const Type type = context.TypeOf(Convert(context, list, Kind::kList, term.children[1].span));
  if (context.TypeOf(item).kind == Kind::kRecord) return IsLoopOver(context, item, list, term.span);
  if (type.element == Kind::kNone) return context.Constant(Kind::kBool, 0);
  RequireComparable(context, {type.element}, term.span);
  return context.Make(Op::kContains, Kind::kBool,
                      {list, Convert(context, item, type.element, term.children[0].span)},
                      term.span);
}

// The sums and differences that are not of two integers.
ExprId ResolveMixedSum(Context& context, ExprId left, ExprId right, const Term& term) {
  const Kind kind = context.TypeOf(left).kind;
  const Kind other = context.TypeOf(right).kind;
  const bool adds = term.text == "+";
  if (adds && kind == Kind::kList) {
    std::vector<ExprId> lists = {left, right};
    const Type type = CommonType(context, lists, term.span);
    return context.Make({.op = Op::kConcatenate, .type = type, .operands = lists}, term.span);
  }
  if (!adds && kind == Kind::kSlotAddress && other == kind) {
    return context.Make(Op::kDistance, Kind::kInt, {left, right}, term.span);
  }
  if (adds && kind == Kind::kInt && other == Kind::kWord)
    return ResolveMixedSum(context, right, left, term);
  if ((kind != Kind::kWord && kind != Kind::kSlotAddress) || other != Kind::kInt) return kNoExpr;
  if (!adds)
    right = context.Make(Op::kSubtract, Kind::kInt, {context.Constant(Kind::kInt, 0), right},
                         term.span);
  return context.Make(Op::kDisplace, kind, {left, right}, term.span);
}

// `xmm6..xmm15` goes by the registers' numbers.
ExprId ResolveRegisterRange(Context& context, ExprId first, ExprId last, Span span) {
  const SizedRegister from = context[first].reg;
  const SizedRegister to = context[last].reg;
  const auto both = [&](bool (*is_of_kind)(Register)) {
    return is_of_kind(from.id) && is_of_kind(to.id);
  };
  if (!context.IsConstant(first) || !context.IsConstant(last) || from.width != to.width ||
      from.width < 8 || from.id > to.id || !(both(IsGeneral) || both(IsVector) || both(IsMask)))
    context.Fail("type", span, "expected two whole registers of one kind, the lower first");
  Expr list{.op = Op::kList, .type = {Kind::kList, Kind::kRegister}};
  for (int id = from.id; id <= to.id; ++id)
    list.operands.push_back(context.Constant({static_cast<Register>(id), from.width}));
  return context.Make(list, span);
}

ExprId ResolveArm(Context& context, ExprId condition, bool wanted, const Term& term,
                  const Scope& scope) {
  const Arm arm(context, condition, wanted);
  return Resolve(context, term, scope);
}

ExprId ResolveBinary(Context& context, const Term& term, const Scope& scope) {
  static const std::map<std::string, Op> kArithmetic = {
      {"+", Op::kAdd},       {"-", Op::kSubtract},   {"*", Op::kMultiply},   {"/", Op::kDivide},
      {"%", Op::kRemainder}, {"<<", Op::kShiftLeft}, {">>", Op::kShiftRight}};
  const std::string& op = term.text;
  const Span span = term.span;
  const bool is_logical = op == "and" || op == "or";
  std::vector<ExprId> sides = {Resolve(context, term.children[0], scope)};
  sides.push_back(is_logical ? ResolveArm(context, sides[0], op == "and", term.children[1], scope)
                             : Resolve(context, term.children[1], scope));
  if (op == "in") return ResolveMembership(context, sides[0], sides[1], term);
  if (op == "==" || op == "!=") {
    RequireComparable(context, CommonType(context, sides, span), span);
    const ExprId equal = context.Make(Op::kEqual, Kind::kBool, sides, span);
    return op == "==" ? equal : Not(context, equal, span);
  }
  if (op == "+" || op == "-") {
    if (const ExprId sum = ResolveMixedSum(context, sides[0], sides[1], term); sum != kNoExpr)
      return sum;
  }
  if (op == ".." && context.TypeOf(sides[0]).kind == Kind::kRegister)
    return ResolveRegisterRange(context, sides[0], sides[1], span);
  for (const size_t i : {0, 1})
    Convert(context, sides[i], is_logical ? Kind::kBool : Kind::kInt, term.children[i].span);
  if (is_logical) return context.Make(op == "and" ? Op::kAnd : Op::kOr, Kind::kBool, sides, span);
  if (op == "..")
    return context.Make({.op = Op::kRange, .type = {Kind::kList, Kind::kInt}, .operands = sides},
                        span);
  if (kArithmetic.contains(op)) return context.Make(kArithmetic.at(op), Kind::kInt, sides, span);
  if (op == ">" || op == "<=") std::swap(sides[0], sides[1]);
  const ExprId less = context.Make(Op::kLess, Kind::kBool, sides, span);
  return op == "<" || op == ">" ? less : Not(context, less, span);
}

}  // namespace

ExprId Not(Context& context, ExprId condition, Span span) {
  if (context[condition].op == Op::kNot) return context[condition].operands[0];
  return context.Make(Op::kNot, Kind::kBool, {condition}, span);
}

// Integers become words beside a word, and the empty list takes any element type.
Type CommonType(Context& context, std::vector<ExprId>& values, Span span) {
  const bool has_word = std::ranges::any_of(
      values, [&](ExprId id) { return context.TypeOf(id).kind == Kind::kWord; });
  const Type empty_list{Kind::kList};
  Type common;
  for (ExprId& value : values) {
    if (has_word && context.TypeOf(value).kind == Kind::kInt)
      value = Convert(context, value, Kind::kWord, span);
    const Type type = context.TypeOf(value);
    if (common.kind == Kind::kNone || (common == empty_list && type.kind == Kind::kList))
      common = type;
    if (type != common && !(type == empty_list && common.kind == Kind::kList)) {
      context.Fail("type", span, "this mixes two types: {} and {}", context.Describe(common),
                   context.Describe(type));
    }
  }
  return common;
}

ExprId ResolveOperator(Context& context, const Term& term, const Scope& scope) {
  if (term.kind == Term::Kind::kUnary) return ResolveUnary(context, term, scope);
  if (term.kind == Term::Kind::kBinary) {
    return term.text == "where" ? ResolveWhere(context, term, scope)
                                : ResolveBinary(context, term, scope);
  }
  const ExprId condition = Resolve(context, term.children[0], scope, Kind::kBool);
  std::vector<ExprId> arms = {ResolveArm(context, condition, true, term.children[1], scope),
                              ResolveArm(context, condition, false, term.children[2], scope)};
  const Type type = CommonType(context, arms, term.span);
  return context.Make(
      {.op = Op::kConditional, .type = type, .operands = {condition, arms[0], arms[1]}}, term.span);
}

}  // namespace trampc::resolve
