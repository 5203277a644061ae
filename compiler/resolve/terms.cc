// Literals, names, fields and indexing.
#include <algorithm>

#include "compiler/resolve/built_in_names.h"
#include "compiler/resolve/context.h"
#include "compiler/source/text.h"

namespace trampc::resolve {
namespace {

ExprId ResolveNumber(Context& context, const Term& term) {
  std::string digits = term.text;
  std::erase(digits, '_');
  const std::optional<uint64_t> number = ParseUnsigned(digits);
  if (!number) {
    context.Fail("number", term.span, "`{}` is not a decimal or 0x number of at most 64 bits",
                 Clip(term.text));
  }
  if (digits.size() > 1 && digits[0] == '0' && std::isdigit(digits[1]) != 0) {
    context.Fail("number", term.span, "`{}` could be octal or decimal; drop the leading zero",
                 Clip(term.text));
  }
  return context.Constant(*number > INT64_MAX ? Kind::kWord : Kind::kInt,
                          static_cast<int64_t>(*number));
}

ExprId ResolveLet(Context& context, const Definition& let, Span span) {
  if (const auto known = context.let_values.find(&let); known != context.let_values.end()) {
    return known->second;
  }
  const Nested nested(context, span, &let, let.name.text);
  const Scope scope = BindParameters(context, let, {}, span);
  std::vector<ExprId> outer_loops = std::exchange(context.loops, {});
  const ExprId value = ExpandLet(context, let, scope);
  context.loops = std::move(outer_loops);
  return context.let_values[&let] = value;
}

[[noreturn]] void FailUnknown(const Context& context, const Term& term, const Scope& scope) {
  if (term.text == "it")
    context.Fail("misplaced", term.span, "`it` and `.field` need a `where` before them");
  std::vector<std::string> known(context.enum_words.begin(), context.enum_words.end());
  for (const auto& [name, span] : context.globals) known.push_back(name);
  for (const auto& [name, value] : scope.names) known.push_back(name);
  context.Fail("unknown-name", term.span, "nothing is named `{}`{}", Clip(term.text),
               Suggest(term.text, known));
}

// A number of 1, 2 or 4 bytes has that width wherever it is named.
ExprId MakePlace(Context& context, Expr place, Span span) {
  const Type type = place.type;
  const ExprId made = context.Make(std::move(place), span);
  if (type.is_array || type.width == 8) return made;
  return context.Make(Op::kResize, Kind::kSlot, {made}, span, type.width);
}

ExprId ResolveReference(Context& context, const Term& term, const Scope& scope) {
  const std::string& name = term.text;
  if (const ExprId local = scope.Find(name); local != kNoExpr) return local;
  if (name == "true" || name == "false") return context.Constant(Kind::kBool, name == "true");
  if (name == "frame_size") return context.Make(Op::kFrameSize, Kind::kInt, {}, term.span);
  if (name == "super" && scope.owner != nullptr && scope.owner->replaced && scope.owner->value) {
    const Definition& replaced = *scope.owner->replaced;
    const Nested nested(context, term.span);
    std::vector<ExprId> arguments;
    for (size_t i = 0; i < scope.owner->words.size(); ++i)
      arguments.push_back(scope.names[i].second);
    return Resolve(context, *replaced.value,
                   BindParameters(context, replaced, arguments, term.span));
  }
  const std::optional<SizedRegister> reg = FindRegister(name);
  if (reg && (IsReservedRegister(name) || context.IsInBundledFile(term.span)))
    return context.Constant(*reg);
  if (const Definition* let = context.declarations.Find("let", name))
    return ResolveLet(context, *let, term.span);
  if (const auto slot = context.slots.find(name); slot != context.slots.end()) {
    return MakePlace(
        context,
        {.op = Op::kSlot, .type = context.spec.slots[slot->second].type, .number = slot->second},
        term.span);
  }
  if (context.declarations.Find("input", name) != nullptr)
    return ResolveInput(context, name, term.span);
  if (const auto found = context.conventions.find(name); found != context.conventions.end())
    return context.Constant(Kind::kConvention, found->second);
  if (context.enum_words.contains(name)) return context.Constant(Kind::kEnum, context.Intern(name));
  if (context.tokens.contains(name)) return context.Constant(Kind::kToken, context.Intern(name));
  if (name == "result") return context.Constant(Kind::kResult, 0);
  if (name == "verdict") return context.Constant(Kind::kVerdict, 0);
  if (name == "end") return context.Constant(Kind::kEnd, 0);
  if (name == "rflags") return context.Constant(SizedRegister{kRflags});
  if (reg) return context.Constant(*reg);
  FailUnknown(context, term, scope);
}

template <typename Member>
size_t FindMember(const Context& context, const std::vector<Member>& members,
                  const std::string& owner, const Term& term) {
  std::vector<std::string> names;
  for (const Member& member : members) {
    if (member.name == term.text) return names.size();
    names.push_back(member.name);
  }
  context.Fail("unknown-name", term.span, "{} has no field `{}`{}", owner, Clip(term.text),
               Suggest(term.text, names));
}

ExprId SelectField(Context& context, ExprId base, const Term& term) {
  const Type type = context.TypeOf(base);
  if (type.kind == Kind::kConvention) return SelectFromConvention(context, base, term);
  if (type.kind == Kind::kRecord) {
    const Record& record = context.spec.records[type.detail];
    const size_t index = FindMember(context, record.fields, record.name, term);
    const Field& field = record.fields[index];
    Expr expr{.op = Op::kField,
              .type = field.domain.type,
              .number = static_cast<int64_t>(index),
              .operands = {base}};
    if (field.fallback != kNoExpr) expr.depth += context[field.fallback].depth;
    return context.Make(expr, term.span);
  }
  if (type.kind != Kind::kSlot || type.detail == kNoIndex || type.is_array) {
    context.Fail("type", term.span, "{} has no fields",
                 type.is_array ? "an array" : context.Describe(type));
  }
  const Struct& layout = context.spec.structs[type.detail];
  const StructMember& member =
      layout.members[FindMember(context, layout.members, layout.name, term)];
  const ExprId offset = context.Constant(Kind::kInt, member.offset);
  return MakePlace(context,
                   {.op = Op::kDisplace,
                    .type = member.type,
                    .number = member.type.is_array ? member.size : 0,
                    .operands = {base, offset}},
                   term.span);
}

ExprId ResolveField(Context& context, const Term& term, const Scope& scope) {
  const Term& base = term.children[0];
  if (base.kind == Term::Kind::kReference && scope.Find(base.text) == kNoExpr &&
      context.declarations.Find("input", base.text) != nullptr &&
      !context.inputs.contains(base.text)) {
    return ResolveInput(context, base.text + "." + term.text, term.span);
  }
  return SelectField(context, Resolve(context, base, scope), term);
}

ExprId ResolveIndex(Context& context, const Term& term, const Scope& scope) {
  static const std::map<std::string, Segment> kSegments = {
      {"mem", Segment::kNone}, {"fs", Segment::kFs}, {"gs", Segment::kGs}};
  const auto segment = kSegments.find(term.children[0].text);
  if (term.children[0].kind == Term::Kind::kReference && segment != kSegments.end())
    return ResolveMemory(context, segment->second, term, scope);
  const ExprId base = Resolve(context, term.children[0], scope);
  const ExprId index = Resolve(context, term.children[1], scope, Kind::kInt);
  Type type = context.TypeOf(base);
  if (base == context.Constant(Kind::kResult, 0))
    return context.Make(Op::kRetag, Kind::kResult, {index}, term.span);
  if (type.kind == Kind::kList && type.element != Kind::kNone) {
    return context.Make({.op = Op::kElement,
                         .type = {.kind = type.element, .detail = type.detail},
                         .operands = {base, index}},
                        term.span);
  }
  if (!type.is_array)
    context.Fail("type", term.span, "only a list or a counted slot can be indexed");
  type.is_array = false;
  const ExprId stride = context.Constant(
      Kind::kInt, type.detail == kNoIndex ? type.width : context.spec.structs[type.detail].size);
  const ExprId offset = context.Make(Op::kMultiply, Kind::kInt, {index, stride}, term.span);
  return MakePlace(context, {.op = Op::kDisplace, .type = type, .operands = {base, offset}},
                   term.span);
}

ExprId ResolveList(Context& context, const Term& term, const Scope& scope) {
  std::vector<ExprId> items;
  items.reserve(term.children.size());
  for (const Term& item : term.children) items.push_back(Resolve(context, item, scope));
  const Type item = CommonType(context, items, term.span);
  if (item.kind == Kind::kList || item.is_array)
    context.Fail("type", term.span, "a list cannot hold lists");
  return context.Make(
      {.op = Op::kList, .type = {Kind::kList, item.kind, false, item.detail}, .operands = items},
      term.span);
}

}  // namespace

ExprId Resolve(Context& context, const Term& term, const Scope& scope) {
  const Nested nested(context, term.span);
  switch (term.kind) {
    case Term::Kind::kNumber: return ResolveNumber(context, term);
    case Term::Kind::kText: return context.Constant(Kind::kText, context.Intern(term.text));
    case Term::Kind::kReference: return ResolveReference(context, term, scope);
    case Term::Kind::kField: return ResolveField(context, term, scope);
    case Term::Kind::kImplicitField:
      return SelectField(
          context, ResolveReference(context, {Term::Kind::kReference, "it", term.span}, scope),
          term);
    case Term::Kind::kIndex: return ResolveIndex(context, term, scope);
    case Term::Kind::kCall: return ResolveCall(context, term, scope);
    case Term::Kind::kList: return ResolveList(context, term, scope);
    case Term::Kind::kKeyed:
      context.Fail("misplaced", term.span, "only the fields of a `bits` are given by name");
    case Term::Kind::kComprehension:
      context.Fail("misplaced", term.span, "only sum, any and all take a `for`");
    default: return ResolveOperator(context, term, scope);
  }
}

ExprId Convert(Context& context, ExprId value, Kind expected, Span span) {
  const Type type = context.TypeOf(value);
  if (type.kind == expected) return value;
  if (type.kind == Kind::kInt && expected == Kind::kWord)
    return context.Make(Op::kToWord, Kind::kWord, {value}, span);
  context.Fail("type", span, "expected {}, but this is {}", context.Describe({expected}),
               context.Describe(type));
}

ExprId Resolve(Context& context, const Term& term, const Scope& scope, Kind expected) {
  return Convert(context, Resolve(context, term, scope), expected, term.span);
}

ExprId ResolveEarly(Context& context, const Term& term, Kind expected) {
  std::vector<ExprId> outer_loops = std::exchange(context.loops, {});
  const ExprId value = Resolve(context, term, {}, expected);
  context.loops = std::move(outer_loops);
  if (context[value].needs_frame) {
    context.Fail(
        "recursion", term.span,
        "this is needed before the frame is laid out, so it cannot use slots or `frame_size`");
  }
  return value;
}

int64_t ResolveConstant(Context& context, const Term& term, int64_t low, int64_t high) {
  const ExprId value = Resolve(context, term, {}, Kind::kInt);
  if (!context.IsConstant(value) || context[value].number < low || context[value].number > high) {
    context.Fail("number", term.span, "expected a constant from {} to {}", low, high);
  }
  return context[value].number;
}

std::pair<int64_t, int64_t> ResolveConstantRange(Context& context, const Term& term, int64_t low,
                                                 int64_t high) {
  const bool is_range = term.kind == Term::Kind::kBinary && term.text == "..";
  const int64_t first = ResolveConstant(context, is_range ? term.children[0] : term, low, high);
  return {first, is_range ? ResolveConstant(context, term.children[1], first, high) : first};
}

Scope BindParameters(Context& context, const Definition& definition,
                     const std::vector<ExprId>& arguments, Span span) {
  const size_t wanted = definition.words.size();
  if (arguments.size() != wanted) {
    throw InputError({"arity",
                      context.spec.Locate(span),
                      fmt::format("`{}` takes {} argument{}, not {}", Clip(definition.name.text),
                                  wanted, wanted == 1 ? "" : "s", arguments.size()),
                      {{context.spec.Locate(definition.name.span), "declared here"}}});
  }
  Scope scope{.owner = &definition};
  for (size_t i = 0; i < wanted; ++i)
    scope.names.emplace_back(definition.words[i].text, arguments[i]);
  return scope;
}

ExprId ExpandLet(Context& context, const Definition& let, const Scope& scope) {
  const ExprId value = Resolve(context, *let.value, scope);
  if (!context.names.lets.contains(value))
    context.names.lets[value] = {let.name.text, let.name.span, scope.names};
  return value;
}

void ResolveUnusedLets(Context& context) {
  for (const Definition* let : context.declarations.All("let")) {
    if (let->words.empty()) ResolveLet(context, *let, let->name.span);
  }
}

}  // namespace trampc::resolve
