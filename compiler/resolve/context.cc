#include "compiler/resolve/context.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <tuple>

#include "compiler/resolve/built_in_names.h"
#include "compiler/source/limits.h"
#include "compiler/source/text.h"

namespace trampc::resolve {

Scope Scope::With(const std::string& name, ExprId value) const {
  Scope inner = *this;
  inner.names.emplace_back(name, value);
  return inner;
}

ExprId Scope::Find(const std::string& name) const {
  for (auto binding = names.rbegin(); binding != names.rend(); ++binding) {
    if (binding->first == name) return binding->second;
  }
  return kNoExpr;
}

void Context::DeclareGlobal(const syntax::Name& name) {
  static const std::set<std::string> kReserved = {"true", "false", "frame_size", "super",
                                                  "it",   "mem",   "fs",         "gs"};
  if (IsReservedRegister(name.text) || kReserved.contains(name.text)) {
    Fail("duplicate", name.span, "`{}` has a meaning of its own; choose another name", name.text);
  }
  if (const auto [first, is_new] = globals.emplace(name.text, name.span); !is_new) {
    throw InputError({"duplicate",
                      spec.Locate(name.span),
                      fmt::format("`{}` names two things", Clip(name.text)),
                      {{spec.Locate(first->second), "the other is here"}}});
  }
}

void Context::AllowClauses(const std::vector<syntax::Clause>& clauses,
                           const std::vector<std::string>& allowed) const {
  for (const syntax::Clause& clause : clauses) {
    const std::string& word = clause.keyword.text;
    if (std::ranges::find(allowed, word) == allowed.end()) {
      Fail("misplaced", clause.keyword.span, "`{}` means nothing here{}", Clip(word),
           allowed.empty() ? "" : fmt::format("; expected `{}`", fmt::join(allowed, "`, `")));
    }
    if (FindClause(clauses, word) != &clause) {
      Fail("duplicate", clause.keyword.span, "`{}` is given twice", word);
    }
  }
}

uint32_t Context::Intern(const std::string& name) {
  const auto [entry, is_new] = interned_.emplace(name, spec.names.size());
  if (is_new) spec.names.push_back(name);
  return entry->second;
}

std::string Context::Describe(Type type) const {
  switch (type.kind) {
    case Kind::kNone: return "nothing";
    case Kind::kBool: return "a bool";
    case Kind::kInt: return "an integer";
    case Kind::kWord: return "a word or address";
    case Kind::kEnum: return "a word of an enum";
    case Kind::kText: return "text";
    case Kind::kRecord:
      return type.detail == kNoIndex ? "a record" : "a record " + spec.records[type.detail].name;
    case Kind::kList: return "a list";
    case Kind::kRegister: return "a register";
    case Kind::kSlot: return "a slot";
    case Kind::kSlotAddress: return "a slot's address";
    case Kind::kMemory: return "a memory operand";
    case Kind::kLabel: return "a label";
    case Kind::kConvention: return "a convention";
    default: return "a value that only claims can name";
  }
}

ExprId Context::Fold(const Expr& expr, Span span) {
  const std::vector<ExprId>& operands = expr.operands;
  const auto constant = [&](size_t i) { return IsConstant(operands[i]); };
  const auto number = [&](size_t i) { return (*this)[operands[i]].number; };
  if (expr.op == Op::kConditional && constant(0)) return operands[number(0) != 0 ? 1 : 2];
  if (expr.op == Op::kAnd || expr.op == Op::kOr) {
    const int64_t decisive = expr.op == Op::kOr ? 1 : 0;
    for (const size_t i : {0, 1}) {
      if (constant(i)) return operands[number(i) == decisive ? i : 1 - i];
    }
  }
  if (expr.op == Op::kDisplace && constant(1) && number(1) == 0 &&
      TypeOf(operands[0]) == expr.type && expr.number == 0) {
    return operands[0];
  }
  if (expr.op == Op::kConcatenate && (*this)[operands[0]].op == Op::kList &&
      (*this)[operands[1]].op == Op::kList) {
    std::vector<ExprId> items = (*this)[operands[0]].operands;
    items.insert(items.end(), (*this)[operands[1]].operands.begin(),
                 (*this)[operands[1]].operands.end());
    return Make({.op = Op::kList, .type = expr.type, .operands = items}, span);
  }
  if (operands.empty() ||
      !std::ranges::all_of(operands, [&](ExprId id) { return IsConstant(id); })) {
    return kNoExpr;
  }
  if (expr.op == Op::kNot) return Constant(Kind::kBool, number(0) == 0);
  if (expr.op == Op::kEqual && TypeOf(operands[0]).kind != Kind::kRegister) {
    return Constant(Kind::kBool, number(0) == number(1));
  }
  if (expr.op == Op::kLess) return Constant(Kind::kBool, number(0) < number(1));
  if (expr.op == Op::kToWord) return Constant(Kind::kWord, number(0));
  if (expr.op < Op::kAdd || expr.op > Op::kShiftRight) return kNoExpr;
  const std::optional<int64_t> result = Arithmetic(expr.op, number(0), number(1));
  if (!result && dead_arms_ > 0) return kNoExpr;
  if (!result) Fail("number", span, "this overflows 64 bits or divides by zero");
  return Constant(Kind::kInt, *result);
}

ExprId Context::Make(Expr expr, Span span) {
  if (const ExprId folded = Fold(expr, span); folded != kNoExpr) return folded;
  const uint16_t own_level = 1U << expr.level;
  const bool binds = expr.op == Op::kFilter || expr.op == Op::kSum;
  for (size_t i = 0; i < expr.operands.size(); ++i) {
    const Expr& operand = (*this)[expr.operands[i]];
    expr.free_levels |= binds && i == 1 ? operand.free_levels & ~own_level : operand.free_levels;
    expr.depth = std::max<uint16_t>(expr.depth, operand.depth + 1);
    expr.needs_frame |= operand.needs_frame;
  }
  if (expr.op == Op::kVariable || expr.op == Op::kPosition || expr.op == Op::kEarlier) {
    expr.free_levels |= own_level;
  }
  expr.needs_frame |= expr.op == Op::kSlot || expr.op == Op::kFrameSize;
  if (expr.depth > limits::kExpansionDepth || expr.operands.size() > limits::kListLength) {
    Fail("limit", span, "a value is nested more than {} deep or lists more than {} items",
         limits::kExpansionDepth, limits::kListLength);
  }
  const auto [entry, is_new] = made_.emplace(expr, spec.exprs.size());
  if (is_new) spec.exprs.push_back(std::move(expr));
  return entry->second;
}

ExprId Context::Make(Op op, Kind kind, std::vector<ExprId> operands, Span span, int64_t number) {
  return Make({.op = op, .type = {kind}, .number = number, .operands = std::move(operands)}, span);
}

ExprId Context::Constant(Kind kind, int64_t number) {
  return Make(Op::kConstant, kind, {}, {}, number);
}

ExprId Context::Constant(SizedRegister reg) {
  return Make({.type = {Kind::kRegister}, .reg = reg}, {});
}

bool Context::Attempt(const std::function<void()>& work) {
  constexpr size_t kStepsOfAFailure = 1000;
  if (attempted_steps_ > limits::kExpansionSteps) return false;
  const auto before = std::tuple(loops, expanding, depth_);
  bool succeeds = true;
  std::swap(steps_, attempted_steps_);
  try {
    work();
  } catch (const InputError&) {
    std::tie(loops, expanding, depth_) = before;
    steps_ += kStepsOfAFailure;
    succeeds = false;
  }
  std::swap(steps_, attempted_steps_);
  return succeeds;
}

Nested::Nested(Context& context, Span span, const void* what, const std::string& name)
    : context_(context), what_(what) {
  if (what != nullptr && !context.expanding.insert(what).second) {
    context.Fail("recursion", span, "`{}` is defined in terms of itself", Clip(name));
  }
  if (++context.depth_ > limits::kExpansionDepth) {
    context.Fail("limit", span, "terms, lets and blocks nest more than {} deep",
                 limits::kExpansionDepth);
  }
  if (++context.steps_ > limits::kExpansionSteps) {
    context.Fail("limit", span, "lets and blocks expand to more than {} terms and statements",
                 limits::kExpansionSteps);
  }
}

Nested::~Nested() {
  --context_.depth_;
  context_.expanding.erase(what_);
}

Loop::Loop(Context& context, ExprId list, Span span) : context_(context) {
  if (context.loops.size() >= limits::kLoopDepth) {
    context.Fail("limit", span, "loops nest more than {} deep", limits::kLoopDepth);
  }
  const Type type = context.TypeOf(list);
  if (type.element == Kind::kNone) context.Fail("type", span, "this list is always empty");
  level = static_cast<uint8_t>(context.loops.size());
  variable = context.Make(
      {.op = Op::kVariable, .type = {.kind = type.element, .detail = type.detail}, .level = level},
      span);
  context.loops.push_back(list);
}

}  // namespace trampc::resolve
