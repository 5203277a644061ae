// Calls in terms: lets with parameters, `bits` literals and the built-in functions.
#include <algorithm>

#include "compiler/resolve/context.h"
#include "compiler/source/text.h"

namespace trampc::resolve {
namespace {

ExprId ResolveBitsLiteral(Context& context, uint32_t bits, const Term& call, const Scope& scope) {
  std::map<uint32_t, ExprId> values;
  for (const Term& argument : std::span(call.children).subspan(1)) {
    if (argument.kind != Term::Kind::kKeyed)
      context.Fail("type", argument.span, "expected `field: value`");
    ExprId value = Resolve(context, argument.children[0], scope);
    if (context.TypeOf(value).kind != Kind::kBool)
      value = Convert(context, value, Kind::kInt, argument.children[0].span);
    if (!values.emplace(FindBitField(context, bits, argument.text, argument.span), value).second) {
      context.Fail("duplicate", argument.span, "`{}` is given twice", argument.text);
    }
  }
  ExprId word = context.Constant(Kind::kWord, 0);
  for (const auto& [field, value] : values)
    word = context.Make(Op::kSetBits, Kind::kWord, {word, value}, call.span, field);
  return word;
}

// count, any and all are sums too, so that the checker has one way to summarise a list.
ExprId Sum(Context& context, ExprId list, uint8_t level, ExprId term, Span span) {
  return context.Make(
      {.op = Op::kSum, .type = {Kind::kInt}, .level = level, .operands = {list, term}}, span);
}

ExprId Count(Context& context, ExprId list, Span span) {
  const Expr filter = context[list];
  if (filter.op == Op::kFilter)
    return Sum(context, filter.operands[0], filter.level, filter.operands[1], span);
  return context.Make(Op::kCount, Kind::kInt, {list}, span);
}

ExprId IsPositive(Context& context, ExprId number, Span span) {
  return context.Make(Op::kLess, Kind::kBool, {context.Constant(Kind::kInt, 0), number}, span);
}

ExprId ResolveReduction(Context& context, const std::string& name, const Term& argument,
                        const Scope& scope) {
  const Span span = argument.span;
  if (argument.kind != Term::Kind::kComprehension) {
    if (name == "any")
      return IsPositive(context,
                        Count(context, Resolve(context, argument, scope, Kind::kList), span), span);
    context.Fail("type", span, "expected {}(VALUE for NAME in LIST)", name);
  }
  const ExprId list = Resolve(context, argument.children[1], scope, Kind::kList);
  const Loop loop(context, list, span);
  const ExprId term =
      Resolve(context, argument.children[0], scope.With(argument.text, loop.variable),
              name == "sum" ? Kind::kInt : Kind::kBool);
  const ExprId sum =
      Sum(context, list, loop.level, name == "all" ? Not(context, term, span) : term, span);
  context.names.sum_variables.emplace(sum, argument.text);
  if (name == "sum") return sum;
  const ExprId some = IsPositive(context, sum, span);
  return name == "all" ? Not(context, some, span) : some;
}

ExprId ResolveLoopFact(Context& context, const std::string& name, ExprId variable, Span span) {
  if (context[variable].op != Op::kVariable)
    context.Fail("type", span, "`{}` takes the variable of a loop", name);
  const uint8_t level = context[variable].level;
  if (name == "index")
    return context.Make({.op = Op::kPosition, .type = {Kind::kInt}, .level = level}, span);
  return context.Make(
      {.op = Op::kEarlier, .type = context.TypeOf(context.loops[level]), .level = level}, span);
}

ExprId ResolveHalf(Context& context, const std::string& name, ExprId whole, Span span) {
  const Kind kind = context.TypeOf(whole).kind;
  if (kind != Kind::kSlot && kind != Kind::kMemory && (kind != Kind::kRegister || name == "high")) {
    context.Fail("type", span, "{} has no `{}` half", context.Describe({kind}), name);
  }
  if (name == "high")
    whole = context.Make(Op::kDisplace, kind, {whole, context.Constant(Kind::kInt, 4)}, span);
  return context.Make(Op::kResize, kind, {whole}, span, 4);
}

// 0 if it is none of the functions that set a width.
int WidthNamed(const std::string& name) {
  return name == "byte" ? 1 : name == "word" ? 2 : name == "dword" ? 4 : name == "qword" ? 8 : 0;
}

ExprId ResolveWidth(Context& context, const std::string& name, ExprId whole, Span span) {
  const Kind kind = context.TypeOf(whole).kind;
  if (!IsPlace(kind) && kind != Kind::kRegister) {
    context.Fail("type", span, "`{}` takes a slot, memory or a register, but this is {}", name,
                 context.Describe({kind}));
  }
  return context.Make(Op::kResize, kind, {whole}, span, WidthNamed(name));
}

ExprId ResolveVia(Context& context, const Term& call, const Scope& scope) {
  if (call.children.size() != 3) context.Fail("arity", call.span, "expected via(REGISTER, SLOT)");
  if (!context.spec.hangs_on_entry)
    context.Fail("misplaced", call.span, "`via` needs a frame with an `--- entry ---` line");
  const ExprId base = Resolve(context, call.children[1], scope, Kind::kRegister);
  const ExprId slot = Resolve(context, call.children[2], scope, Kind::kSlot);
  return context.Make({.op = Op::kVia, .type = context.TypeOf(slot), .operands = {base, slot}},
                      call.span);
}

// `entry(PLACE)` and `other(VALUE)`, which only a claim can use.
ExprId ResolveQuote(Context& context, const std::string& name, ExprId value, Span span) {
  const Kind kind = context.TypeOf(value).kind;
  const bool is_entry = name == "entry";
  if (is_entry ? kind != Kind::kRegister && !IsPlace(kind)
               : kind != Kind::kAtEntry && kind != Kind::kSlotAddress) {
    context.Fail("type", span, "`{}` takes {}, but this is {}", name,
                 is_entry ? "a register, a slot or memory" : "`&SLOT` or `entry(PLACE)`",
                 context.Describe({kind}));
  }
  return context.Make(Op::kQuote, is_entry ? Kind::kAtEntry : Kind::kOthers, {value}, span);
}

ExprId ResolveBuiltIn(Context& context, const Term& call, const Scope& scope) {
  std::vector<std::string> names = {"all",   "any",     "count", "earlier", "high", "index",
                                    "low",   "reverse", "sum",   "byte",    "word", "dword",
                                    "qword", "entry",   "other", "via"};
  const std::string& name = call.children[0].text;
  if (std::ranges::find(names, name) == names.end()) {
    for (const std::string& let : context.declarations.Names("let")) names.push_back(let);
    names.insert(names.end(), context.spec.bits.begin(), context.spec.bits.end());
    context.Fail("unknown-name", call.children[0].span, "no function is named `{}`{}", Clip(name),
                 Suggest(name, names));
  }
  if (name == "via") return ResolveVia(context, call, scope);
  if (call.children.size() != 2) context.Fail("arity", call.span, "`{}` takes 1 argument", name);
  const Term& argument = call.children[1];
  if (name == "sum" || name == "any" || name == "all")
    return ResolveReduction(context, name, argument, scope);
  const ExprId value = Resolve(context, argument, scope);
  if (name == "index" || name == "earlier")
    return ResolveLoopFact(context, name, value, argument.span);
  if (name == "low" || name == "high") return ResolveHalf(context, name, value, argument.span);
  if (name == "entry" || name == "other") return ResolveQuote(context, name, value, argument.span);
  if (WidthNamed(name) != 0) return ResolveWidth(context, name, value, argument.span);
  Convert(context, value, Kind::kList, argument.span);
  if (name == "count") return Count(context, value, call.span);
  return context.Make({.op = Op::kReverse, .type = context.TypeOf(value), .operands = {value}},
                      call.span);
}

}  // namespace

uint32_t FindBitField(Context& context, uint32_t bits, const std::string& name, Span span) {
  std::vector<std::string> names;
  for (uint32_t i = 0; i < context.spec.bit_fields.size(); ++i) {
    const BitField& field = context.spec.bit_fields[i];
    if (field.bits != bits) continue;
    if (field.name == name) return i;
    names.push_back(field.name);
  }
  context.Fail("unknown-name", span, "{} has no field `{}`{}", context.spec.bits[bits], Clip(name),
               Suggest(name, names));
}

bool NamesFunction(const Context& context, const Term& name, const Scope& scope) {
  if (context.declarations.Find("let", name.text) != nullptr) return true;
  return name.kind == Term::Kind::kReference &&
         (WidthNamed(name.text) != 0 || name.text == "via") && scope.Find(name.text) == kNoExpr &&
         (!context.globals.contains(name.text) || context.IsInBundledFile(name.span));
}

ExprId ResolveCall(Context& context, const Term& call, const Scope& scope) {
  const Term& callee = call.children[0];
  if (callee.kind != Term::Kind::kReference)
    context.Fail("type", callee.span,
                 "only a let, a `bits` or a built-in function can be called here");
  if (WidthNamed(callee.text) != 0 && context.IsInBundledFile(callee.span))
    return ResolveBuiltIn(context, call, scope);
  if (const uint32_t bits = FindBits(context, callee.text); bits != kNoIndex) {
    return ResolveBitsLiteral(context, bits, call, scope);
  }
  const Definition* let = context.declarations.Find("let", callee.text);
  if (let == nullptr || let->words.empty()) return ResolveBuiltIn(context, call, scope);
  std::vector<ExprId> arguments;
  for (const Term& argument : std::span(call.children).subspan(1))
    arguments.push_back(Resolve(context, argument, scope));
  const Nested nested(context, call.span, let, callee.text);
  return ExpandLet(context, *let, BindParameters(context, *let, arguments, call.span));
}

}  // namespace trampc::resolve
