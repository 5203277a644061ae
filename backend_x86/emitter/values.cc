// Scalars, and the functions that lets become.
#include <fmt/format.h>

#include <algorithm>

#include "backend_x86/emitter/c_text.h"
#include "backend_x86/emitter/value_writer.h"

namespace trampc::emitter {

Scope::Scope(std::string named_after, Span blamed) : topic(std::move(named_after)), span(blamed) {
  Declare("struct jit_state *", "j");
}

Scope Scope::Nested() const {
  Scope inner = *this;
  for (Parameter& variable : inner.variables) variable.argument = variable.name;
  return inner;
}

std::string Scope::Declare(const std::string& type, const std::string& name, std::string argument) {
  std::string free = SafeName(name);
  for (int count = 2; std::ranges::count(variables, free, &Parameter::name) > 0; ++count)
    free = SafeName(fmt::format("{}_{}", name, count));
  variables.push_back({type, free, argument.empty() ? free : std::move(argument)});
  return free;
}

ValueWriter::ValueWriter(const NamedSpec& named, const SpecText& text, InputTypes& types,
                         Definitions& definitions)
    : spec_(named.spec),
      names_(named.names),
      text_(text),
      types_(types),
      definitions_(definitions) {
  UniqueNames members;
  for (const Slot& slot : spec_.slots) slots_.push_back(members.Take(slot.name));
  for (const BitField& field : spec_.bit_fields) {
    const std::string name = Uppercase(fmt::format("{}_{}", spec_.bits[field.bits], field.name));
    bit_fields_.push_back(definitions.TakeName("JIT_SHIFT_" + name).substr(sizeof "JIT_SHIFT"));
    definitions.TakeName("JIT_MASK_" + bit_fields_.back());
  }
}

void ValueWriter::Spend(const Scope& scope) {
  if (++steps_ > limits::kEmitterTerms)
    text_.Refuse(scope.span,
                 fmt::format("values that expand to more than {} terms", limits::kEmitterTerms));
}

// Null for one that is only another name for something simple.
const Expansion* ValueWriter::LetOf(ExprId id) const {
  const auto found = names_.lets.find(id);
  const Op op = At(id).op;
  const bool is_simple = op <= Op::kField || op == Op::kFrameSize || op == Op::kQuote;
  return found != names_.lets.end() && !is_simple ? &found->second : nullptr;
}

bool ValueWriter::Contains(ExprId whole, ExprId part) const {
  std::set<ExprId> seen = {whole};
  for (std::vector<ExprId> open = {whole}; !open.empty() && !seen.contains(part);) {
    const Expr& expr = At(open.back());
    open.pop_back();
    for (const ExprId operand : expr.operands) {
      if (seen.insert(operand).second) open.push_back(operand);
    }
  }
  return seen.contains(part);
}

Scope ValueWriter::Pass(const Expansion& expansion, const Scope& scope,
                        const std::function<bool(ExprId)>& is_needed) {
  Scope inner = scope.Nested();
  inner.topic = expansion.name;
  for (const auto& [name, id] : expansion.arguments) {
    const Expr& expr = At(id);
    const bool is_number = IsNumeric(expr.type.kind) && expr.type.kind != Kind::kBool;
    if (expr.op == Op::kConstant && !(is_number && is_needed(id))) continue;
    std::string type = types_.TypeOf(expr.type.kind, expr.type.detail);
    CValue value;
    if (!type.empty()) {
      value = Write(id, scope);
    } else if (expr.type.kind == Kind::kSlot || expr.type.kind == Kind::kSlotAddress) {
      const std::vector<Place> places = PlacesOf(id, scope);
      if (places.size() == 1) value = places[0].number;
      type = "int64_t";
    }
    if (value.text.empty() || (definitions_.MayFail(value.text) && !is_needed(id))) continue;
    // All uses of a block then get one function, whichever numbers they pass.
    if (expr.op == Op::kConstant) value.range = {};
    const bool keeps_name = value.text == SafeName(name);
    inner.parameters[id] =
        value.As(keeps_name ? value.text : inner.Declare(type, name, value.text));
  }
  return inner;
}

CValue ValueWriter::Write(ExprId id, const Scope& scope) {
  Spend(scope);
  if (const auto found = scope.parameters.find(id); found != scope.parameters.end())
    return found->second;
  if (LetOf(id) == nullptr && !NeedsLoop(id)) return WriteInline(id, scope);
  const auto is_parameter = [&](ExprId operand) { return scope.parameters.contains(operand); };
  if (At(id).free_levels != 0 ||
      (LetOf(id) == nullptr && std::ranges::any_of(At(id).operands, is_parameter)))
    return WriteAsFunction(id, scope, false);
  if (!closed_.contains(id))
    closed_[id] = WriteAsFunction(id, Scope(scope.topic, scope.span), true);
  return closed_[id];
}

CValue ValueWriter::WriteOpposite(ExprId truth, const Scope& scope) {
  const Expr& expr = At(truth);
  if (LetOf(truth) == nullptr && !NeedsLoop(truth) && !scope.parameters.contains(truth)) {
    if (expr.op == Op::kNot) return Write(expr.operands[0], scope);
    if (expr.op == Op::kEqual || expr.op == Op::kLess) return WriteComparison(expr, false, scope);
    if (expr.op == Op::kAnd || expr.op == Op::kOr) {
      const CValue first = WriteOpposite(expr.operands[0], scope);
      return (expr.op == Op::kAnd ? Either : Both)(first, WriteOpposite(expr.operands[1], scope));
    }
  }
  return Negated(Write(truth, scope));
}

CValue ValueWriter::WriteAsFunction(ExprId id, const Scope& scope, bool is_closed) {
  const Expr& expr = At(id);
  Scope inner = scope.Nested();
  Function function{.result = types_.TypeOf(expr.type.kind, expr.type.detail)};
  if (const Expansion* let = LetOf(id)) {
    // Another use may have passed what this one never reads.
    Expansion used = *let;
    std::erase_if(used.arguments, [&](const auto& argument) {
      return is_closed || (At(argument.second).free_levels & ~expr.free_levels) != 0 ||
             !Contains(id, argument.second) || argument.second == id;
    });
    inner = Pass(used, scope, [](ExprId) { return false; });
    inner.span = let->declaration;
    function.name = let->name;
    function.comment = text_.Quote(let->declaration, true);
  } else {
    function.name = scope.topic + (expr.type.kind == Kind::kBool ? "_any"
                                   : expr.op == Op::kElement     ? "_item"
                                                                 : "_count");
    if (scope.span.line != 0) function.comment = {"A part of " + text_.Where(scope.span)};
  }
  function.parameters = inner.variables;
  return Finish(function,
                NeedsLoop(id) ? WriteLoop(id, inner) : Computation{"", WriteInline(id, inner)},
                is_closed);
}

// Without the remembering, a chain such as `let b = a + a` would take exponential time.
CValue ValueWriter::Finish(Function function, const Computation& computation, bool is_closed) {
  const auto& [statements, result] = computation;
  const bool is_number = function.result.find_first_of("* ") == std::string::npos;
  const bool is_slow = !statements.empty() || definitions_.CountCallsOfValues(result.text) > 1;
  function.body = fmt::format("{}return {};\n", statements, result.text);
  if (!is_closed || !is_number || !is_slow) return result.As(definitions_.Define(function));
  CValue& known = remembered_by_body_[function.result + function.body];
  if (known.text.empty()) {
    const std::string cast = function.result == "int" ? "(int)" : "";
    function.body = If(fmt::format("j->remembered[{}] != JIT_UNKNOWN", remembered_),
                       fmt::format("return {}j->remembered[{}];\n", cast, remembered_)) +
                    fmt::format("{}return {}jit_remember(j, {}, {});\n", statements, cast,
                                remembered_, result.text);
    ++remembered_;
    known = result.As(definitions_.Define(function));
  }
  return known;
}

CValue ValueWriter::WriteConstant(const Expr& expr) {
  switch (expr.type.kind) {
    case Kind::kBool: return CValue::Truth(expr.number != 0 ? "true" : "false");
    case Kind::kEnum: return {types_.NameOfWord(expr.number)};
    case Kind::kText: return {StringLiteral(spec_.names[expr.number])};
    case Kind::kRegister:
      return {.text = definitions_.RegisterText(expr.reg), .registers = {expr.reg}};
    case Kind::kWord:
      return {.text = fmt::format("{:#x}u", static_cast<uint64_t>(expr.number)),
              .range = {expr.number, expr.number}};
    default: return CValue::Number(expr.number);
  }
}

CValue ValueWriter::Equal(Kind kind, const CValue& a, const CValue& b, bool holds) const {
  if (kind != Kind::kText && kind != Kind::kRegister) return Compared(a, holds ? "==" : "!=", b);
  const CValue same = CValue::Truth(fmt::format(
      "jit_same_{}({}, {})", kind == Kind::kText ? "text" : "register", a.text, b.text));
  return holds ? same : Negated(same);
}

// `expr` is an Op::kEqual or kLess, or its opposite unless it `holds`.
CValue ValueWriter::WriteComparison(const Expr& expr, bool holds, const Scope& scope) {
  const CValue a = Write(expr.operands[0], scope);
  const CValue b = Write(expr.operands[1], scope);
  if (expr.op == Op::kEqual) return Equal(At(expr.operands[0]).type.kind, a, b, holds);
  return a.is_constant() ? Compared(b, holds ? ">" : "<=", a) : Compared(a, holds ? "<" : ">=", b);
}

CValue ValueWriter::WriteBits(const Expr& expr, const Scope& scope) {
  const BitField& field = spec_.bit_fields[expr.number];
  const auto most =
      static_cast<int64_t>(std::min<uint64_t>(field.mask() >> field.shift, INT64_MAX));
  const CValue value = Write(expr.operands[1], scope);
  const CValue own = value.range.IsIn({0, 1}) ? CValue::Truth("value") : CValue::Read("value");
  const std::string& name = bit_fields_[expr.number];
  const std::string bits = definitions_.Define(
      {.name = Lowercase(name),
       .result = "uint64_t",
       .parameters = {Scope().variables[0], {"int64_t", "value", value.text}},
       .body = fmt::format(
           "return (uint64_t){} << JIT_SHIFT_{};\n",
           Confined(own, {0, most}, fmt::format("`{}` overflows its bits", field.name)).text,
           name)});
  const CValue word = Write(expr.operands[0], scope);
  if (word.is_constant() && word.range.low == 0) return {bits};
  return {fmt::format("{} | {}", word.text, bits), Binding::kOr};
}

// `member` holds a value of that kind: the domain's, or that of its elements.
CValue ValueWriter::ReadStored(const Domain& domain, Kind kind, const std::string& member) const {
  if (kind == Kind::kBool) return CValue::Truth(member);
  if (kind == Kind::kInt) return CValue::Read(member, {domain.low, domain.high});
  if (kind == Kind::kText) return {fmt::format("jit_text({})", member)};
  return kind == Kind::kRecord ? CValue{"&" + member, Binding::kUnary} : CValue{member};
}

// Of an input or a field that is no list. `scope` is that of its default.
CValue ValueWriter::ReadField(const Field& field, const std::string& member, const Scope& scope) {
  const Domain& domain = field.domain;
  const Kind kind = domain.type.kind;
  const Defaulting defaulting = types_.DefaultingOf(field);
  if (defaulting == Defaulting::kNone) return ReadStored(domain, kind, member);
  CValue fallback = Write(field.fallback, scope);
  if (kind == Kind::kInt) {
    fallback = Confined(fallback, {domain.low, domain.high},
                        fmt::format("the default of `{}` is out of its range", field.name));
  }
  const CValue value =
      defaulting == Defaulting::kIfZero
          ? Chosen({member}, {member}, fallback)
          : Chosen({member + ".given"}, ReadStored(domain, kind, member + ".value"), fallback);
  return Finish({.name = scope.topic,
                 .result = types_.TypeOf(kind, domain.type.detail),
                 .parameters = scope.variables,
                 .comment = text_.Quote(field.span, true)},
                {"", value}, scope.turns.empty());
}

// A field's default reads its record as the variable of level 0, which is `it` here.
Scope ValueWriter::ScopeOfDefault(const Expr& field, const Scope& scope) {
  const uint32_t index = At(field.operands[0]).type.detail;
  const Record& record = spec_.records[index];
  Scope inner(fmt::format("{}_{}", Lowercase(record.name), record.fields[field.number].name),
              scope.span);
  inner.Declare(types_.TypeOf(Kind::kRecord, index), "it", Write(field.operands[0], scope).text);
  const ExprId alone = std::ranges::find_if(spec_.exprs,
                                            [&](const Expr& it) {
                                              return it.op == Op::kList && it.operands.empty() &&
                                                     it.type.detail == index;
                                            }) -
                       spec_.exprs.begin();
  inner.turns[0] = {alone, std::make_shared<Scope>(), CValue::Number(0), {"it"}};
  return inner;
}

CValue ValueWriter::WriteField(const Expr& expr, const Scope& scope) {
  const uint32_t record = At(expr.operands[0]).type.detail;
  const Field& field = spec_.records[record].fields[expr.number];
  const std::string& name = types_.MemberOf(field);
  if (types_.DefaultingOf(field) != Defaulting::kNone)
    return ReadField(field, "it->" + name, ScopeOfDefault(expr, scope));
  const CValue owner = Write(expr.operands[0], scope);
  if (record != kWordRecord) {
    const bool is_member = owner.binding == Binding::kUnary && owner.text.starts_with('&');
    return ReadField(field,
                     is_member ? owner.text.substr(1) + "." + name
                               : owner.Bound(Binding::kPrimary) + "->" + name,
                     scope);
  }
  const std::string member = owner.Bound(Binding::kPrimary) + "." + name;
  if (expr.type.kind == Kind::kRegister) return {.text = member, .registers = owner.registers};
  if (expr.type.kind == Kind::kRecord) return {member};
  // An aligned argument may lie far up the stack.
  if (expr.number == word_field::kStack) return CValue::Read(member, {0, int64_t{1} << 40});
  return expr.type.kind == Kind::kBool ? CValue::Truth(member)
                                       : CValue::Read(member, {0, limits::kArgumentWords});
}

CValue ValueWriter::WriteInline(ExprId id, const Scope& scope) {
  const Expr& expr = At(id);
  const auto operand = [&](size_t i) { return Write(expr.operands[i], scope); };
  // The order is fixed here, as it decides that of the functions.
  const auto both = [&](const auto& combine) {
    const CValue first = operand(0);
    return combine(first, operand(1));
  };
  switch (expr.op) {
    case Op::kConstant: return WriteConstant(expr);
    case Op::kInput: {
      const Field& input = spec_.inputs[expr.number];
      if (!closed_.contains(id))
        closed_[id] =
            ReadField(input, "j->in->" + types_.MemberOf(input), Scope(input.name, input.span));
      return closed_[id];
    }
    case Op::kAbi: return WriteAbiFact(expr);
    case Op::kVariable: return scope.turns.at(expr.level).item;
    case Op::kPosition: {
      const Scope::Turn& turn = scope.turns.at(expr.level);
      if (Ask(Question::kHas, turn.list, turn.index, *turn.outer).text.empty()) return turn.index;
      Scope inner = turn.outer->Nested();
      const CValue end = turn.index.As(inner.Declare("int64_t", "end", turn.index.text));
      return Finish(
          {.name = scope.topic + "_position", .result = "int64_t", .parameters = inner.variables},
          CountUpTo(turn.list, end, inner), false);
    }
    case Op::kField: return WriteField(expr, scope);
    case Op::kNot: return WriteOpposite(expr.operands[0], scope);
    case Op::kAnd: return both(Both);
    case Op::kOr: return both(Either);
    case Op::kEqual:
    case Op::kLess: return WriteComparison(expr, true, scope);
    case Op::kConditional:
      return both([&](const CValue& condition, const CValue& then) {
        return Chosen(condition, then, operand(2));
      });
    case Op::kCount: {
      const ExprId list = expr.operands[0];
      if (Ask(Question::kHas, list, CValue::Number(0), scope).text.empty())
        return SpanOf(list, scope);
      Scope inner = expr.free_levels == 0 ? Scope(scope.topic, scope.span) : scope.Nested();
      const std::string topic =
          At(list).op == Op::kInput ? spec_.inputs[At(list).number].name : scope.topic;
      return Finish({.name = topic + "_count", .result = "int64_t", .parameters = inner.variables},
                    CountUpTo(list, SpanOf(list, inner), inner), expr.free_levels == 0);
    }
    case Op::kContains: {  // In a short list; see NeedsLoop.
      const CValue item = operand(1);
      CValue any;
      for (const ExprId other : At(expr.operands[0]).operands) {
        const CValue same = Equal(At(other).type.kind, item, Write(other, scope));
        any = any.text.empty() ? same : Either(any, same);
      }
      return any.text.empty() ? CValue::Truth("false") : any;
    }
    case Op::kToWord: {
      const CValue number = operand(0);
      return {"(uint64_t)" + number.Bound(Binding::kUnary), Binding::kUnary, number.range};
    }
    case Op::kDisplace:
      return both([](const CValue& word, const CValue& bytes) {
        return CValue{fmt::format("jit_displace(j, {}, {})", word.text, bytes.text)};
      });
    case Op::kSetBits: return WriteBits(expr, scope);
    case Op::kResize: return Resized(operand(0), expr.number);
    case Op::kDistance: return WriteDistance(expr, scope);
    case Op::kFrameSize: return CValue::Read("j->frame.frame_size", {0, 2 * limits::kFrameBytes});
    case Op::kQuote: return operand(0);
    default:
      if (expr.op < Op::kAdd || expr.op > Op::kShiftRight)
        text_.Refuse(scope.span, "a value of this kind");
      return both([&](const CValue& a, const CValue& b) { return Calculated(expr.op, a, b); });
  }
}

}  // namespace trampc::emitter
