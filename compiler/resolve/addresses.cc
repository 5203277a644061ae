// What stands in the brackets of `mem[...]`: BASE + INDEX * SCALE + DISPLACEMENT, in any order.
#include "compiler/resolve/context.h"

namespace trampc::resolve {
namespace {

struct AddressParts {
  ExprId base = kNoExpr;
  ExprId index = kNoExpr;
  ExprId scale = kNoExpr;
  ExprId displacement = kNoExpr;
};

bool IsRegister(const Context& context, ExprId value) {
  return context.TypeOf(value).kind == Kind::kRegister;
}

ExprId RequireWholeRegister(const Context& context, ExprId reg, Span span) {
  const Expr& expr = context[reg];
  if ((expr.op == Op::kResize && expr.number != 8) ||
      (context.IsConstant(reg) && expr.reg.width < 8))
    context.Fail("operands", span, "an address takes a whole 64-bit register");
  return reg;
}

// The operator of `term`, on sides that are already resolved.
ExprId ApplyOperator(Context& context, const Term& term, ExprId left, ExprId right) {
  const Term applied{Term::Kind::kBinary,
                     term.text,
                     term.span,
                     {{Term::Kind::kReference, "left", term.children[0].span},
                      {Term::Kind::kReference, "right", term.children[1].span}}};
  return ResolveOperator(context, applied, {{{"left", left}, {"right", right}}});
}

AddressParts SplitAddress(Context& context, const Term& term, const Scope& scope);

AddressParts SplitProduct(Context& context, const Term& term, const Scope& scope) {
  const std::array sides = {Resolve(context, term.children[0], scope),
                            Resolve(context, term.children[1], scope)};
  for (const size_t i : {0, 1}) {
    if (!IsRegister(context, sides[i])) continue;
    return {.index = RequireWholeRegister(context, sides[i], term.children[i].span),
            .scale = Convert(context, sides[1 - i], Kind::kInt, term.children[1 - i].span)};
  }
  return {.displacement = ApplyOperator(context, term, sides[0], sides[1])};
}

AddressParts SplitSum(Context& context, const Term& term, const Scope& scope) {
  AddressParts sum = SplitAddress(context, term.children[0], scope);
  const AddressParts right = SplitAddress(context, term.children[1], scope);
  const Span span = term.children[1].span;
  if (term.text == "-" && (right.base != kNoExpr || right.index != kNoExpr))
    context.Fail("operands", span, "an address cannot subtract a register");
  const auto add_index = [&](ExprId index, ExprId scale) {
    if (sum.index != kNoExpr)
      context.Fail("operands", span, "an address has at most one base and one index");
    sum.index = index;
    sum.scale = scale;
  };
  if (right.index != kNoExpr) add_index(right.index, right.scale);
  if (sum.base == kNoExpr) {
    sum.base = right.base;
  } else if (right.base != kNoExpr) {
    add_index(right.base, context.Constant(Kind::kInt, 1));
  }
  if (right.displacement != kNoExpr && sum.displacement == kNoExpr && term.text == "+" &&
      context.TypeOf(right.displacement).kind == Kind::kLabel) {
    sum.displacement = right.displacement;
  } else if (right.displacement != kNoExpr) {
    const ExprId left =
        sum.displacement != kNoExpr ? sum.displacement : context.Constant(Kind::kInt, 0);
    sum.displacement = ApplyOperator(context, term, left, right.displacement);
  }
  return sum;
}

AddressParts SplitAddress(Context& context, const Term& term, const Scope& scope) {
  if (term.kind == Term::Kind::kBinary) {
    if (term.text == "+" || term.text == "-") return SplitSum(context, term, scope);
    if (term.text == "*") return SplitProduct(context, term, scope);
  }
  const ExprId value = Resolve(context, term, scope);
  if (!IsRegister(context, value)) return {.displacement = value};
  return {.base = RequireWholeRegister(context, value, term.span)};
}

}  // namespace

ExprId ResolveMemory(Context& context, Segment segment, const Term& term, const Scope& scope) {
  const AddressParts parts = SplitAddress(context, term.children[1], scope);
  const ExprId displacement =
      parts.displacement != kNoExpr ? parts.displacement : context.Constant(Kind::kInt, 0);
  if (context.TypeOf(displacement).kind == Kind::kLabel) {
    if (parts.base == kNoExpr || !context[parts.base].is_register(kRip) || parts.index != kNoExpr ||
        !context.IsConstant(displacement))
      context.Fail("operands", term.span, "a label in an address is written `mem[rip + LABEL]`");
    return context.Make(Op::kMemory, Kind::kMemory, {parts.base, displacement}, term.span,
                        static_cast<int64_t>(segment));
  }
  std::vector<ExprId> operands = {
      parts.base != kNoExpr ? parts.base : context.Constant(SizedRegister{}),
      Convert(context, displacement, Kind::kWord, term.span)};
  if (parts.index != kNoExpr) operands.insert(operands.end(), {parts.index, parts.scale});
  return context.Make(Op::kMemory, Kind::kMemory, operands, term.span,
                      static_cast<int64_t>(segment));
}

}  // namespace trampc::resolve
