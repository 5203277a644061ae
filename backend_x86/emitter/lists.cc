// Lists, and the values that take a loop over one. value_writer.h says what a span and a hole are.
#include <fmt/format.h>

#include <algorithm>

#include "backend_x86/emitter/c_text.h"
#include "backend_x86/emitter/value_writer.h"

namespace trampc::emitter {
namespace {

constexpr size_t kLongestUnrolled = 4;

// An index in the list that has this span.
CValue IndexBelow(const CValue& span, std::string text) {
  return CValue::Read(std::move(text), {0, std::max<int64_t>(span.range.high, 1)});
}

std::string ForHead(const std::string& index, const CValue& span, Scope& scope) {
  if (span.text.find_first_of("(?") == std::string::npos)
    return fmt::format("for (int64_t {0} = 0; {0} < {1}; {0}++)", index, span.Bound(Binding::kSum));
  return fmt::format("for (int64_t {0} = 0, {1} = {2}; {0} < {1}; {0}++)", index,
                     scope.Declare("int64_t", "span"), span.text);
}

std::string SkipUnless(const CValue& condition) {
  if (condition.text.empty()) return "";
  const bool is_negation = condition.binding == Binding::kUnary && condition.text.starts_with('!');
  return If(is_negation ? condition.text.substr(1) : Negated(condition).text, "continue;\n");
}

// For what is asked of one of two lists. An answer with no text is "no hole", or "no items".
CValue OneOf(const CValue& is_first, const CValue& first, const CValue& second, bool is_truth) {
  if (first.text.empty() && second.text.empty()) return {};
  if (!is_truth && (first.text.empty() || second.text.empty()))
    return first.text.empty() ? second : first;
  if (first.text.empty()) return Either(is_first, second);
  return second.text.empty() ? Either(Negated(is_first), first) : Chosen(is_first, first, second);
}

}  // namespace

Scope ValueWriter::Bind(Scope scope, uint8_t level, Scope::Turn turn) const {
  std::erase_if(scope.parameters,
                [&](const auto& it) { return (At(it.first).free_levels >> level & 1) != 0; });
  scope.turns[level] = std::move(turn);
  return scope;
}

std::string ValueWriter::Loop(ExprId list, uint8_t level, const std::string& name,
                              const Scope& scope, const Body& body) {
  // The conditions of a `where` go in the loop itself, which then fetches each item once.
  std::vector<ExprId> filters;
  ExprId source = list;
  for (; At(source).op == Op::kFilter && LetOf(source) == nullptr; source = At(source).operands[0])
    filters.insert(filters.begin(), source);
  Scope inner = scope;
  const CValue span = SpanOf(source, scope);
  const CValue index =
      IndexBelow(span, inner.Declare("int64_t", name == "it" ? "i" : name + "_at"));
  const std::string head = ForHead(index.text, span, inner);
  const std::string holes = SkipUnless(Ask(Question::kHas, source, index, inner));
  const std::string type = types_.TypeOf(At(list).type.element, At(list).type.detail);
  const CValue fetched = type.empty() ? CValue() : Ask(Question::kItem, source, index, inner);
  const CValue item = fetched.text.empty() ? fetched : fetched.As(inner.Declare(type, name));
  const auto outer = std::make_shared<const Scope>(inner);
  std::string statements;
  for (const ExprId id : filters) {
    const Expr& filter = At(id);
    statements += SkipUnless(Write(
        filter.operands[1], Bind(inner, filter.level, {filter.operands[0], outer, index, item})));
  }
  const std::string work = body(Bind(inner, level, {list, outer, index, item}));
  if (work.empty()) return "";
  statements += work;
  if (!item.text.empty() && Mentions(statements, item.text))
    statements.insert(0, fmt::format("{} = {};\n", Declaration(type, item.text), fetched.text));
  return fmt::format("{} {{\n{}}}\n", head, Indented(holes + statements));
}

bool ValueWriter::NeedsLoop(ExprId id) const {
  const Expr& expr = At(id);
  if (expr.op == Op::kContains) {
    const Expr& list = At(expr.operands[0]);
    return list.op != Op::kList || list.operands.size() > kLongestUnrolled;
  }
  if (expr.op != Op::kLess) return expr.op == Op::kSum || expr.op == Op::kElement;
  // `any` and `all` have become `0 < sum`.
  const Expr& zero = At(expr.operands[0]);
  const Expr& sum = At(expr.operands[1]);
  return zero.op == Op::kConstant && zero.number == 0 && sum.op == Op::kSum &&
         At(sum.operands[1]).type.kind == Kind::kBool && LetOf(expr.operands[1]) == nullptr;
}

ValueWriter::Computation ValueWriter::WriteLoop(ExprId id, const Scope& scope) {
  const Expr& expr = At(id);
  Scope inner = scope;
  if (expr.op == Op::kElement) {
    const CValue found = IndexOfElement(expr, scope);
    const CValue index = found.As(inner.Declare("int64_t", "at"));
    const CValue item = Ask(Question::kItem, expr.operands[0], index, inner);
    const CValue nothing = Nothing(expr.type);
    return {fmt::format("const int64_t {} = {};\n", index.text, found.text),
            item.text.empty() ? nothing
                              : Chosen(Compared(index, "<", CValue::Number(0)), nothing, item)};
  }
  if (expr.op == Op::kContains) {
    const Type type = At(expr.operands[1]).type;
    const CValue wanted = Write(expr.operands[1], scope);
    const CValue held = wanted.As(inner.Declare(types_.TypeOf(type.kind, type.detail), "wanted"));
    const std::string found = inner.Declare("bool", "found");
    // This level is no loop's of the spec.
    const std::string loop =
        Loop(expr.operands[0], limits::kLoopDepth, "it", inner, [&](const Scope& turn) {
          const CValue& item = turn.turns.at(limits::kLoopDepth).item;
          return item.text.empty()
                     ? ""
                     : fmt::format("{} |= {};\n", found, Equal(type.kind, item, held).text);
        });
    if (loop.empty()) return {"", CValue::Truth("false")};
    return {fmt::format("{} = {};\nbool {} = false;\n{}",
                        Declaration(types_.TypeOf(type.kind, type.detail), held.text), wanted.text,
                        found, loop),
            CValue::Truth(found)};
  }
  const bool is_any = expr.op == Op::kLess;
  const ExprId sum_id = is_any ? expr.operands[1] : id;
  const Expr& sum = At(sum_id);
  const auto named = names_.sum_variables.find(sum_id);
  CValue total =
      CValue::Truth(inner.Declare(is_any ? "bool" : "int64_t", is_any ? "found" : "sum"));
  const std::string loop =
      Loop(sum.operands[0], sum.level, named != names_.sum_variables.end() ? named->second : "it",
           inner, [&](const Scope& turn) {
             const CValue term = Write(sum.operands[1], turn);
             if (is_any) return fmt::format("{} |= {};\n", total.text, term.text);
             const CValue most = Calculated(Op::kMultiply, CValue::Read("", term.range),
                                            turn.turns.at(sum.level).index);
             total = CValue::Read(total.text, most.range);
             const bool may_overflow = most.text.starts_with("jit_multiply");
             return fmt::format(
                 fmt::runtime(may_overflow ? "{0} = jit_add(j, {0}, {1});\n" : "{0} += {1};\n"),
                 total.text, term.text);
           });
  return {fmt::format("{} {} = {};\n{}", is_any ? "bool" : "int64_t", total.text,
                      is_any ? "false" : "0", loop),
          total};
}

// How many items lie before the index `end`.
ValueWriter::Computation ValueWriter::CountUpTo(ExprId list, const CValue& end,
                                                const Scope& scope) {
  Scope inner = scope;
  const std::string count = inner.Declare("int64_t", "count");
  const CValue index = IndexBelow(end, inner.Declare("int64_t", "i"));
  const std::string head = ForHead(index.text, end, inner);
  return {fmt::format("int64_t {0} = 0;\n{1}\n\t{0} += {2};\n", count, head,
                      Ask(Question::kHas, list, index, inner).text),
          IndexBelow(end, count)};
}

// The index of `list[position]`; or -1, and a fault.
CValue ValueWriter::IndexOfElement(const Expr& element, const Scope& scope) {
  const ExprId list = element.operands[0];
  Scope inner = scope.Nested();
  const std::string position =
      inner.Declare("int64_t", "position", Write(element.operands[1], scope).text);
  const std::vector<Parameter> parameters = inner.variables;
  const CValue span = SpanOf(list, inner);
  const CValue index = IndexBelow(span, inner.Declare("int64_t", "i"));
  const CValue has = Ask(Question::kHas, list, index, inner);
  std::string search;
  if (has.text.empty()) {
    search = If(fmt::format("{0} >= 0 && {0} < {1}", position, span.Bound(Binding::kSum)),
                fmt::format("return {};\n", position));
  } else {
    const CValue is_it =
        Both(has, CValue::Truth(fmt::format("{0} >= 0 && {0}-- == 0", position), Binding::kAnd));
    search = fmt::format("{} {{\n{}}}\n", ForHead(index.text, span, inner),
                         Indented(If(is_it.text, fmt::format("return {};\n", index.text))));
  }
  const std::string call = definitions_.Define(
      {.name = scope.topic + "_find",
       .result = "int64_t",
       .parameters = parameters,
       .body = search + "jit_fail(j, \"a list has no such item\");\nreturn -1;\n"});
  return CValue::Read(call, index.range.With({-1, -1}));
}

// What stands in for an item that a list lacks.
CValue ValueWriter::Nothing(Type type) {
  if (type.kind == Kind::kText) return {"\"\""};
  if (type.kind != Kind::kRecord) return CValue::Number(0);
  const uint32_t record = type.detail == kWordRecord ? kArgumentRecord : type.detail;
  const std::string call = definitions_.Define(
      {.name = "no_" + Lowercase(spec_.records[record].name),
       .result = types_.TypeOf(Kind::kRecord, record),
       .body = fmt::format("static {} nothing;\nreturn &nothing;\n", types_.StructOf(record))});
  return {record == type.detail ? call : fmt::format("jit_new_word({}, 0, 0)", call)};
}

CValue ValueWriter::Mirrored(ExprId list, const CValue& index, const Scope& scope) {
  const CValue last = Calculated(Op::kSubtract, SpanOf(list, scope), CValue::Number(1));
  CValue mirrored = Calculated(Op::kSubtract, last, index);
  mirrored.range = {0, std::max<int64_t>(last.range.high, 0)};
  return mirrored;
}

// Null unless the list is an input or a field.
const Field* ValueWriter::StoredField(const Expr& list) const {
  if (list.op == Op::kInput) return &spec_.inputs[list.number];
  if (list.op != Op::kField) return nullptr;
  return &spec_.records[At(list.operands[0]).type.detail].fields[list.number];
}

CValue ValueWriter::Ask(Question question, ExprId list, const CValue& index, const Scope& scope) {
  Spend(scope);
  const Expr& expr = At(list);
  const Field* const field = StoredField(expr);
  const bool has_default = field != nullptr && types_.DefaultingOf(*field) != Defaulting::kNone;
  const bool chooses = expr.op == Op::kConditional || expr.op == Op::kConcatenate;
  const bool is_function = has_default || (chooses && question != Question::kSpan) ||
                           (expr.op == Op::kFilter && question == Question::kHas) ||
                           (expr.op == Op::kList && question == Question::kItem);
  if (!is_function) return Answer(question, list, index, scope).result;

  const Expansion* const let = LetOf(list);
  Scope inner = expr.op == Op::kField   ? ScopeOfDefault(expr, scope)
                : expr.free_levels == 0 ? Scope(scope.topic, scope.span)
                                        : scope.Nested();
  if (expr.op == Op::kInput) inner.topic = field->name;
  if (let != nullptr) inner.topic = let->name;
  const bool is_span = question == Question::kSpan;
  // Whatever index this use has, the function is the same.
  const CValue own_index =
      is_span ? index : CValue::Read(inner.Declare("int64_t", "i", index.text), {0, INT32_MAX});
  const Function function{
      .name = inner.topic + (is_span                                    ? "_span"
                             : question == Question::kItem              ? "_at"
                             : expr.op == Op::kFilter && let == nullptr ? "_keeps"
                                                                        : "_has"),
      .result = is_span                      ? "int64_t"
                : question == Question::kHas ? "bool"
                                             : types_.TypeOf(expr.type.element, expr.type.detail),
      .parameters = inner.variables,
      .comment = text_.Quote(let != nullptr ? let->declaration
                             : has_default  ? field->span
                                            : Span(),
                             true)};
  const Computation answer = Answer(question, list, own_index, inner);
  return answer.result.text.empty() ? answer.result
                                    : Finish(function, answer, is_span && expr.op == Op::kInput);
}

// With a default, `scope` is that of the default.
ValueWriter::Computation ValueWriter::AnswerStored(Question question, const Expr& list,
                                                   const CValue& index, const Scope& scope) {
  const Field& field = *StoredField(list);
  const bool has_default = types_.DefaultingOf(field) != Defaulting::kNone;
  const std::string owner = list.op == Op::kInput ? "j->in"
                            : has_default         ? "it"
                                          : Write(list.operands[0], scope).Bound(Binding::kPrimary);
  const std::string member = fmt::format("{}->{}", owner, types_.MemberOf(field));
  CValue given;
  if (question == Question::kSpan)
    given = CValue::Read(member + ".count", {0, limits::kListLength});
  if (question == Question::kItem)
    given = ReadStored(field.domain, list.type.element,
                       fmt::format("{}.items[{}]", member, index.text));
  if (!has_default) return {"", given};
  return {"", OneOf({member + ".items"}, given, Ask(question, field.fallback, index, scope),
                    question == Question::kHas)};
}

ValueWriter::Computation ValueWriter::AnswerLiteral(Question question, const Expr& list,
                                                    const CValue& index, const Scope& scope) {
  if (question == Question::kSpan) return {"", CValue::Number(std::ssize(list.operands))};
  if (question == Question::kHas || list.operands.empty()) return {};
  std::string cases;
  CValue any;
  for (size_t i = 0;; ++i) {
    const CValue item = Write(list.operands[i], scope);
    any = i == 0 ? item : Chosen({}, any, item).As("");
    if (i + 1 == list.operands.size()) {
      any = any.As(item.text);
      break;
    }
    cases += fmt::format("case {}: return {};\n", i, item.text);
  }
  return {cases.empty() ? "" : fmt::format("switch ({}) {{\n{}}}\n", index.text, cases), any};
}

// It has statements only where Ask makes a function.
ValueWriter::Computation ValueWriter::Answer(Question question, ExprId list, const CValue& index,
                                             const Scope& scope) {
  const Expr& expr = At(list);
  const auto ask = [&](size_t operand, const CValue& at) {
    return Ask(question, expr.operands[operand], at, scope);
  };
  const bool is_span = question == Question::kSpan;
  const bool is_has = question == Question::kHas;
  switch (expr.op) {
    case Op::kInput:
    case Op::kField: return AnswerStored(question, expr, index, scope);
    case Op::kList: return AnswerLiteral(question, expr, index, scope);
    case Op::kAbi: return {"", AskOfWords(question, expr, index)};
    case Op::kReverse:
      return {"", ask(0, is_span ? index : Mirrored(expr.operands[0], index, scope))};
    case Op::kEarlier: {
      const Scope::Turn& turn = scope.turns.at(expr.level);
      if (is_span) return {"", turn.index};
      // The list means what it did outside its loop, but the index is a variable of this scope.
      Scope outer = *turn.outer;
      outer.variables = scope.variables;
      return {"", Ask(question, turn.list, index, outer)};
    }
    case Op::kRange: {
      if (is_has) return {};
      const CValue first = Write(expr.operands[0], scope);
      const CValue last = Write(expr.operands[1], scope);
      const CValue length =
          Calculated(Op::kAdd, Calculated(Op::kSubtract, last, first), CValue::Number(1));
      if (is_span && length.range.IsIn({0, limits::kArguments})) return {"", length};
      if (is_span) {
        return {"", CValue::Read(
                        fmt::format("jit_count_up(j, {}, {}, {})", first.text, last.text,
                                    limits::kEvaluationSteps),
                        {0, std::clamp<int64_t>(length.range.high, 0, limits::kEvaluationSteps)})};
      }
      CValue item = Calculated(Op::kAdd, first, index);
      item.range = first.range.With(last.range).With({0, 0});
      return {"", item};
    }
    case Op::kConditional: {
      const CValue condition = Write(expr.operands[0], scope);
      const CValue then = ask(1, index);
      return {"", OneOf(condition, then, ask(2, index), is_has)};
    }
    case Op::kConcatenate: {
      const CValue split = SpanOf(expr.operands[0], scope);
      if (is_span) return {"", Calculated(Op::kAdd, split, SpanOf(expr.operands[1], scope))};
      const CValue first = ask(0, index);
      return {"", OneOf(Compared(index, "<", split), first,
                        ask(1, Calculated(Op::kSubtract, index, split)), is_has)};
    }
    case Op::kFilter: {
      const CValue of_source = ask(0, index);
      if (!is_has) return {"", of_source};
      Scope inner = scope;
      const std::string type = types_.TypeOf(expr.type.element, expr.type.detail);
      const CValue fetched =
          type.empty() ? CValue() : Ask(Question::kItem, expr.operands[0], index, scope);
      const CValue item = fetched.text.empty() ? fetched : fetched.As(inner.Declare(type, "it"));
      const CValue keeps = Write(
          expr.operands[1],
          Bind(inner, expr.level, {expr.operands[0], std::make_shared<Scope>(inner), index, item}));
      std::string statements =
          of_source.text.empty() ? "" : If(Negated(of_source).text, "return false;\n");
      if (!item.text.empty() && Mentions(keeps.text, item.text))
        statements += fmt::format("{} = {};\n", Declaration(type, item.text), fetched.text);
      return {statements, keeps};
    }
    default: text_.Refuse(scope.span, "a list of this kind");
  }
}

}  // namespace trampc::emitter
