// Records, inputs, their domains and their defaults.
#include <algorithm>

#include "compiler/resolve/context.h"
#include "compiler/source/limits.h"
#include "compiler/source/text.h"

namespace trampc::resolve {
namespace {

struct AbiFactName {
  std::string_view name;
  AbiFact fact;
  Type type;
};
constexpr Type kWordList{Kind::kList, Kind::kRecord, false, kWordRecord};
constexpr Type kArgument{.kind = Kind::kRecord, .detail = kArgumentRecord};
constexpr auto kAbiFacts = std::to_array<AbiFactName>({
    {"words", AbiFact::kWords, kWordList},
    {"packed_words", AbiFact::kPackedWords, kWordList},
    {"result_words", AbiFact::kResultWords, kWordList},
    {"stack_words", AbiFact::kStackWords, {Kind::kInt}},
    {"stack_align", AbiFact::kStackAlign, {Kind::kInt}},
    {"result_in_memory", AbiFact::kResultInMemory, {Kind::kBool}},
});

void DeclareBuiltInRecords(Context& context) {
  Domain classes{.type = {Kind::kList, Kind::kEnum}, .max_length = 8};
  for (const std::string_view name : kAbiClassNames) {
    classes.members.push_back(context.Intern(std::string(name)));
    context.enum_words.emplace(name);
  }
  const Domain boolean{{Kind::kBool}};
  const Domain number{{Kind::kInt}, 0, INT32_MAX};
  const Domain text{{Kind::kText}};
  const ExprId no = context.Constant(Kind::kBool, 0);
  const ExprId blank = context.Constant(Kind::kText, context.Intern(""));
  // In the order of argument_field and word_field.
  context.spec.records = {
      {"Argument",
       {{"size", {}, number},
        {"struct", {}, boolean, no},
        {"union", {}, boolean, no},
        {"signed", {}, boolean, no},
        {"align", {}, number, context.Constant(Kind::kInt, 0)},
        {"classes", {}, classes, context.Make({.op = Op::kList, .type = classes.type}, {})},
        {"name", {}, text, blank},
        {"type", {}, text, blank}}},
      {"Word",
       {{"index", {}, number},
        {"argument", {}, {kArgument}},
        {"part", {}, number},
        {"in_register", {}, boolean},
        {"register", {}, {{Kind::kRegister}}},
        {"lane", {}, number},
        {"stack", {}, number},
        {"by_reference", {}, boolean}}}};
}

const std::string& PlainName(const Context& context, const Term& term) {
  if (term.kind != Term::Kind::kReference) context.Fail("type", term.span, "expected a name");
  return term.text;
}

Domain ResolveDomain(Context& context, const Term& term, const std::string& owner);

Domain ResolveCompoundDomain(Context& context, const Term& term, const std::string& owner) {
  const std::string& name = term.children[0].text;
  const std::span<const Term> arguments = std::span(term.children).subspan(1);
  if (name == "enum" && !arguments.empty()) {
    Domain domain{{Kind::kEnum}};
    for (const Term& word : arguments) {
      domain.members.push_back(context.Intern(PlainName(context, word)));
      context.enum_words.insert(word.text);
    }
    return domain;
  }
  if (name == "code" && arguments.size() == 1) {
    const Callee callee{owner, PlainName(context, arguments[0]), arguments[0].span};
    if (!callee.is_original() && context.declarations.Find("extern", callee.contract) == nullptr) {
      context.Fail("unknown-name", callee.span, "there is no `extern {}`{}", Clip(callee.contract),
                   Suggest(callee.contract, context.declarations.Names("extern")));
    }
    if (context.spec.callees.size() == limits::kCallees) {
      context.Fail("limit", term.span, "a spec declares more than {} code addresses",
                   limits::kCallees);
    }
    context.spec.callees.push_back(callee);
    return {.type = {Kind::kWord},
            .is_address = true,
            .callee = CalleeId(context.spec.callees.size() - 1)};
  }
  if (name != "list" || arguments.size() != 2) {
    context.Fail("type", term.span,
                 "expected enum(WORD, ...), code(EXTERN) or list(TYPE, MAXIMUM)");
  }
  Domain domain = ResolveDomain(context, arguments[0], owner);
  if (domain.type.kind == Kind::kList || domain.callee) {
    context.Fail("type", arguments[0].span, "a list cannot hold this directly; put it in a record");
  }
  domain.type.element = std::exchange(domain.type.kind, Kind::kList);
  domain.max_length = ResolveConstant(context, arguments[1], 1, limits::kListLength);
  return domain;
}

Domain ResolveDomain(Context& context, const Term& term, const std::string& owner) {
  if (term.kind == Term::Kind::kCall) return ResolveCompoundDomain(context, term, owner);
  if (term.kind == Term::Kind::kBinary && term.text == "..") {
    const auto [low, high] = ResolveConstantRange(context, term, INT64_MIN, INT64_MAX);
    return {{Kind::kInt}, low, high};
  }
  std::map<std::string, Domain> named = {{"bool", {{Kind::kBool}}},
                                         {"u64", {{Kind::kWord}}},
                                         {"text", {{Kind::kText}}},
                                         {"address", {.type = {Kind::kWord}, .is_address = true}}};
  for (uint32_t i = kWordRecord + 1; i < context.spec.records.size(); ++i) {
    const std::string& name = context.spec.records[i].name;
    if (name == term.text && !owner.starts_with(name + ".") && !owner.starts_with("Argument.")) {
      named[name] = {{.kind = Kind::kRecord, .detail = i}};
    }
  }
  if (term.kind == Term::Kind::kReference && named.contains(term.text)) return named[term.text];
  context.Fail("type", term.span,
               "expected bool, LOW..HIGH, u64, address, text, enum(...), code(...), list(...) or "
               "an earlier record");
}

Field ResolveField(Context& context, Field field, const Term& type,
                   const std::vector<syntax::Clause>& clauses, const std::string& owner) {
  context.AllowClauses(clauses, {"=", "spelled"});
  field.domain = ResolveDomain(context, type, owner);
  if (const syntax::Clause* spelled = FindClause(clauses, "spelled")) {
    const ExprId text = Resolve(context, spelled->value, {}, Kind::kText);
    if (!context.IsConstant(text))
      context.Fail("type", spelled->value.span, "a spelling is a fixed string");
    field.spelling = context.spec.names[context[text].number];
  }
  return field;
}

void CheckDefault(Context& context, const Field& field, Span span) {
  const Domain& domain = field.domain;
  const Expr& value = context[field.fallback];
  const bool is_empty_list = value.type == Type{Kind::kList};
  bool fits = value.type == domain.type || is_empty_list;
  if (value.op == Op::kConstant && value.type.kind == Kind::kInt)
    fits = value.number >= domain.low && value.number <= domain.high;
  if (value.op == Op::kConstant && value.type.kind == Kind::kEnum)
    fits = std::ranges::count(domain.members, value.number) > 0;
  if (!fits) context.Fail("type", span, "this is not a value that `{}` can take", field.name);
}

void CheckSpelling(const Context& context, const Field& field) {
  const Kind kind = field.domain.type.kind;
  if (field.spelling.empty() || (field.spelling == "KIND" && kind == Kind::kEnum) ||
      (field.spelling == "=SYMBOL" && field.domain.is_address) ||
      (field.spelling.starts_with('+') && kind == Kind::kBool)) {
    return;
  }
  context.Fail("misplaced", field.span,
               R"(in --hooks an enum is spelled "KIND", a bool "+word" and an address "=SYMBOL")");
}

// A spec's own `record Argument` adds to the built-in one.
void DeclareRecord(Context& context, const Definition& definition) {
  std::vector<Record>& records = context.spec.records;
  const std::string& name = definition.name.text;
  if (name == "Word") context.Fail("duplicate", definition.name.span, "`Word` is built in");
  if (name != "Argument") records.push_back({name});
  const auto index =
      static_cast<uint32_t>(name == "Argument" ? kArgumentRecord : records.size() - 1);
  const ExprId list =
      context.Make({.op = Op::kList, .type = {Kind::kList, Kind::kRecord, false, index}}, {});
  for (const syntax::Member& member : definition.members) {
    Field field = ResolveField(context, {member.name.text, member.name.span}, member.value,
                               member.clauses, name + "." + member.name.text);
    CheckSpelling(context, field);
    if (std::ranges::count(records[index].fields, field.name, &Field::name) > 0) {
      context.Fail("duplicate", field.span, "`{}` is built in", field.name);
    }
    if (const syntax::Clause* fallback = FindClause(member.clauses, "=")) {
      const Loop itself(context, list, field.span);
      field.fallback = Resolve(context, fallback->value, Scope().With("it", itself.variable),
                               field.domain.type.kind);
      CheckDefault(context, field, fallback->value.span);
    } else if (index == kArgumentRecord) {
      context.Fail("type", field.span, "a prototype cannot give `{}`, so it needs a default",
                   field.name);
    }
    records[index].fields.push_back(std::move(field));
  }
}

uint32_t AddInput(Context& context, Field input) {
  const auto index = static_cast<uint32_t>(context.spec.inputs.size());
  if (!context.inputs.emplace(input.name, index).second)
    context.Fail("duplicate", input.span, "`{}` is built in", input.name);
  context.spec.inputs.push_back(std::move(input));
  return index;
}

void DeclareInput(Context& context, Field input, const Term& type,
                  const std::vector<syntax::Clause>& clauses) {
  input = ResolveField(context, input, type, clauses, input.name);
  if (input.in_set && input.domain.type.kind != Kind::kBool)
    context.Fail("type", type.span, "the members of a set are bools");
  if (input.in_set && input.spelling.empty())
    input.spelling = input.name.substr(input.name.find('.') + 1);
  const uint32_t index = AddInput(context, std::move(input));
  if (const syntax::Clause* fallback = FindClause(clauses, "="))
    context.unresolved_defaults[index] = &fallback->value;
}

void DeclareSignature(Context& context, const syntax::Name& group) {
  if (!context.spec.signature.group.empty())
    context.Fail("duplicate", group.span, "a spec has at most one signature");
  const auto add = [&](const char* name, Domain domain, ExprId fallback = kNoExpr) {
    return AddInput(context, {group.text + "." + name, group.span, std::move(domain), fallback});
  };
  context.spec.signature = {
      .group = group.text,
      .name = add("name", {{Kind::kText}}, context.Constant(Kind::kText, context.Intern(""))),
      .args = add("args", {.type = {Kind::kList, Kind::kRecord, false, kArgumentRecord},
                           .max_length = limits::kArguments}),
      .result = add("ret", {kArgument}),
      .variadic = add("variadic", {{Kind::kBool}}, context.Constant(Kind::kBool, 0))};
}

void ResolveDefault(Context& context, uint32_t index, Span use) {
  const auto pending = context.unresolved_defaults.find(index);
  if (pending == context.unresolved_defaults.end()) return;
  Field& input = context.spec.inputs[index];
  const Term& term = *pending->second;
  const Nested nested(context, use, &term, input.name);
  input.fallback = ResolveEarly(context, term, input.domain.type.kind);
  CheckDefault(context, input, term.span);
  context.unresolved_defaults.erase(index);
}

}  // namespace

void DeclareInputs(Context& context) {
  DeclareBuiltInRecords(context);
  for (const Definition* let : context.declarations.All("let")) context.DeclareGlobal(let->name);
  for (const Definition* record : context.declarations.All("record"))
    DeclareRecord(context, *record);
  for (const Definition* input : context.declarations.All("input")) {
    context.DeclareGlobal(input->name);
    if (context.spec.inputs.size() > limits::kMembers)
      context.Fail("limit", input->name.span, "a spec may have at most {} inputs",
                   limits::kMembers);
    const std::string type = input->value ? input->value->text : "";
    if (input->value && type != "set" && type != "signature") {
      if (!input->members.empty())
        context.Fail("misplaced", input->members[0].name.span,
                     "only a group, a set or a signature has members");
      if (type == "offsets") {
        context.AllowClauses(input->clauses, {});  // Structs declare what is in it.
      } else {
        DeclareInput(context, {input->name.text, input->name.span}, *input->value, input->clauses);
      }
      continue;
    }
    context.AllowClauses(input->clauses, {});
    if (type == "signature") DeclareSignature(context, input->name);
    for (const syntax::Member& member : input->members) {
      const Field field{.name = input->name.text + "." + member.name.text,
                        .span = member.name.span,
                        .in_set = type == "set"};
      DeclareInput(context, field, member.value, member.clauses);
    }
  }
}

void ResolveDefaults(Context& context) {
  for (uint32_t i = 0; i < context.spec.inputs.size(); ++i)
    ResolveDefault(context, i, context.spec.inputs[i].span);
}

ExprId ResolveAbiFact(Context& context, std::string_view name, ExprId convention, Span span) {
  const auto* found = std::ranges::find(kAbiFacts, name, &AbiFactName::name);
  if (found == kAbiFacts.end()) return kNoExpr;
  if (context.spec.signature.group.empty())
    context.Fail("type", span, "`{}` needs a signature; add `input function: signature`", name);
  Expr fact{.op = Op::kAbi, .type = found->type, .number = static_cast<int64_t>(found->fact)};
  if (convention != kNoExpr) fact.operands = {convention};
  return context.Make(fact, span);
}

ExprId ResolveInput(Context& context, const std::string& path, Span span) {
  if (const auto found = context.inputs.find(path); found != context.inputs.end()) {
    ResolveDefault(context, found->second, span);
    const Field& input = context.spec.inputs[found->second];
    Expr expr{.op = Op::kInput, .type = input.domain.type, .number = found->second};
    if (input.fallback != kNoExpr) expr.depth += context[input.fallback].depth;
    return context.Make(expr, span);
  }
  std::vector<std::string> known;
  for (const AbiFactName& fact : kAbiFacts) {
    known.push_back(fmt::format("{}.{}", context.spec.signature.group, fact.name));
    if (known.back() == path) return ResolveAbiFact(context, fact.name, kNoExpr, span);
  }
  if (!context.globals.contains(path.substr(0, path.find('.')))) {
    context.Fail("misplaced", span, "a type or a record's default cannot depend on an input");
  }
  if (path.find('.') == std::string::npos)
    context.Fail("type", span, "`{}` is a group of inputs; name one of them", path);
  for (const auto& [name, index] : context.inputs) known.push_back(name);
  context.Fail("unknown-name", span, "there is no input `{}`{}", Clip(path), Suggest(path, known));
}

}  // namespace trampc::resolve
