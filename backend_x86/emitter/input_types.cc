#include "backend_x86/emitter/input_types.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "backend_x86/emitter/c_text.h"
#include "compiler/source/limits.h"

namespace trampc::emitter {
namespace {

std::string Reject(const std::string& condition, const std::string& message) {
  return If(condition, fmt::format("jit_reject(j, {});\n", StringLiteral(message)));
}

// Empty for an input that is in no group.
std::string GroupOf(const std::string& path) {
  return path.substr(0, path.find('.') == path.npos ? 0 : path.find('.'));
}

}  // namespace

InputTypes::InputTypes(const Spec& spec, const SpecText& text, Definitions& definitions)
    : spec_(spec), text_(text), definitions_(definitions) {
  const auto add_words = [&](const Field& field) {
    for (const uint32_t word : field.domain.members) {
      if (words_.contains(word)) continue;
      const int number = static_cast<int>(words_.size()) + 1;
      words_[word] = {definitions.TakeName("JIT_" + Uppercase(spec.names[word])), number};
    }
  };
  for (const Record& record : spec.records) {
    const std::string name = "jit_" + Lowercase(record.name);
    structs_.push_back("struct " +
                       (structs_.size() <= kWordRecord ? name : definitions.TakeName(name)));
    UniqueNames names;
    for (const Field& field : record.fields) {
      members_[&field] = names.Take(field.name);
      add_words(field);
    }
  }
  UniqueNames outer;
  std::map<std::string, std::pair<std::string, UniqueNames>> groups;
  for (const Field& input : spec.inputs) {
    add_words(input);
    const std::string group = GroupOf(input.name);
    if (group.empty()) {
      members_[&input] = outer.Take(input.name);
      continue;
    }
    auto& [member, inner] = groups[group];
    if (member.empty()) member = outer.Take(group);
    members_[&input] =
        fmt::format("{}.{}", member, inner.Take(input.name.substr(group.size() + 1)));
  }
  if (spec.setting(Setting::kOrigin).value == kNoExpr) origin_member_ = outer.Take("origin");
}

std::string InputTypes::TypeOf(Kind kind, uint32_t record) const {
  switch (kind) {
    case Kind::kBool: return "bool";
    case Kind::kInt: return "int64_t";
    case Kind::kWord: return "uint64_t";
    case Kind::kEnum:
    case Kind::kRegister: return "int";
    case Kind::kText: return "const char *";
    case Kind::kRecord:
      return record == kWordRecord ? structs_[record] : "const " + structs_[record] + " *";
    default: return "";
  }
}

Defaulting InputTypes::DefaultingOf(const Field& field) const {
  if (field.fallback == kNoExpr) return Defaulting::kNone;
  const Expr& fallback = spec_.exprs[field.fallback];
  const Expr& number = fallback.op == Op::kToWord ? spec_.exprs[fallback.operands[0]] : fallback;
  switch (field.domain.type.kind) {
    case Kind::kEnum: return Defaulting::kIfZero;
    case Kind::kText:
      return fallback.op == Op::kConstant && spec_.names[fallback.number].empty()
                 ? Defaulting::kNone
                 : Defaulting::kIfZero;
    case Kind::kList:
      return fallback.op == Op::kList && fallback.operands.empty() ? Defaulting::kNone
                                                                   : Defaulting::kIfZero;
    default:
      return number.op == Op::kConstant && number.number == 0 ? Defaulting::kNone
                                                              : Defaulting::kUnlessGiven;
  }
}

std::string InputTypes::DeclareMember(const Field& field, std::string_view name) const {
  const Type type = field.domain.type;
  const Kind kind = field.domain.scalar_kind();
  std::string held = kind == Kind::kRecord ? structs_[type.detail] : TypeOf(kind, type.detail);
  if (type.kind == Kind::kList) {
    held = fmt::format("struct {{ {} *items; int64_t count; }}",
                       kind == Kind::kText ? held + "const" : "const " + held);
  } else if (DefaultingOf(field) == Defaulting::kUnlessGiven) {
    held = fmt::format("struct {{ bool given; {} value; }}", held);
  }
  // The members of a signature all have the line of that input.
  const bool is_declared = field.name.ends_with(text_.At(field.span)) && field.span.line != 0;
  std::vector<std::string> comment;
  if (is_declared) comment = text_.Quote(field.span, true);
  return BlockComment(comment) + Declaration(held, std::string(name)) + ";\n";
}

std::string InputTypes::DeclareInputs() const {
  std::string members;
  for (size_t i = 0; i < spec_.inputs.size();) {
    const std::string group = GroupOf(MemberOf(spec_.inputs[i]));
    std::string inner;
    do {
      const Field& input = spec_.inputs[i];
      if (!input.is_offset)
        inner += DeclareMember(input, MemberOf(input).substr(group.empty() ? 0 : group.size() + 1));
    } while (++i < spec_.inputs.size() && GroupOf(MemberOf(spec_.inputs[i])) == group);
    if (inner.empty()) continue;
    members += group.empty() ? inner : fmt::format("struct {{\n{}}} {};\n", Indented(inner), group);
  }
  if (!origin_member_.empty())
    members += fmt::format("/* Where the first byte of the code will lie. */\nuint64_t {};\n",
                           origin_member_);
  return members.empty() ? "char unused;\n" : members;
}

std::string InputTypes::Declarations() const {
  std::vector<std::string> words(words_.size());
  for (const auto& [index, word] : words_) words[word.second - 1] = word.first;
  words[0] += " = 1";
  std::string text = fmt::format("/* The words of the spec's enums. */\nenum {{\n\t{}\n}};\n",
                                 fmt::join(words, ", "));
  for (uint32_t i = 0; i < spec_.records.size(); ++i) {
    if (i == kWordRecord || (i == kArgumentRecord && spec_.signature.group.empty())) continue;
    std::string members;
    for (const Field& field : spec_.records[i].fields)
      members += DeclareMember(field, MemberOf(field));
    text += fmt::format("\n{}{} {{\n{}}};\n",
                        i != kArgumentRecord ? ""
                                             : "/* An argument or a result. With no classes it is "
                                               "an integer, or in memory past 16 bytes. */\n",
                        structs_[i], Indented(members.empty() ? "char unused;\n" : members));
  }
  return text + fmt::format(R"(
/*
 * An input that is left zero takes its default. Where zero is a value too, the input has a member
 * `given`: write `.name = {{ true, VALUE }}`. A list takes its default if its `items` is NULL.
 */
struct jit_inputs {{
{}}};
)",
                            Indented(DeclareInputs()));
}

// `value` is one of that kind: the field's, or an element of it.
std::string InputTypes::ValidateValue(const Field& field, Kind kind, const std::string& value,
                                      const std::string& path) {
  const Domain& domain = field.domain;
  if (kind == Kind::kInt && (domain.low > INT64_MIN || domain.high < INT64_MAX)) {
    return Reject(fmt::format("!jit_within({}, {}, {})", value, NumberLiteral(domain.low),
                              NumberLiteral(domain.high)),
                  fmt::format("`{}` must be from {} to {}", path, domain.low, domain.high));
  }
  if (kind == Kind::kEnum) {
    std::vector<std::string> tests;
    if (domain.type.kind == kind && field.fallback != kNoExpr) tests.push_back(value);
    for (const uint32_t word : domain.members) tests.push_back(value + " != " + NameOfWord(word));
    return Reject(fmt::to_string(fmt::join(tests, " && ")),
                  fmt::format("`{}` is not a word of its enum", path));
  }
  if (kind != Kind::kRecord) return "";
  const uint32_t index = domain.type.detail;
  if (!validators_.contains(index)) {
    const Record& record = spec_.records[index];
    std::string body;
    for (const Field& member : record.fields)
      body += Validate(member, "it->", fmt::format("{}.{}", record.name, member.name));
    if (index == kArgumentRecord) {
      body +=
          If("j->result->status != JIT_OK", "return;\n") +
          Reject("it->align & (it->align - 1)", "`Argument.align` must be a power of two") +
          Reject("!jit_has_sound_classes(it)", "no value of an argument's size has its classes");
    }
    const Function validator{
        .name = "validate_" + Lowercase(record.name),
        .parameters = {{"struct jit_state *", "j"}, {TypeOf(kind, index), "it"}},
        .body = body};
    const std::string call = body.empty() ? "" : definitions_.Define(validator);
    validators_[index] = call.substr(0, call.find('('));
  }
  return validators_[index].empty() ? "" : fmt::format("{}(j, &{});\n", validators_[index], value);
}

std::string InputTypes::Validate(const Field& field, const std::string& owner,
                                 const std::string& path) {
  const std::string member = owner + MemberOf(field);
  const Kind kind = field.domain.scalar_kind();
  if (field.domain.type.kind != Kind::kList) {
    const bool is_optional = DefaultingOf(field) == Defaulting::kUnlessGiven;
    const std::string tests =
        ValidateValue(field, kind, member + (is_optional ? ".value" : ""), path);
    return is_optional && !tests.empty() ? If(member + ".given", tests) : tests;
  }
  // An input's own bound is a requirement, so that the spec's refusals come first.
  const size_t most = owner == "it->" ? field.domain.max_length : limits::kListLength;
  const std::string each = ValidateValue(field, kind, member + ".items[i]", path);
  std::vector<Branch> branches = {
      {fmt::format("!jit_within({0}.count, 0, {0}.items ? {1} : 0)", member, most),
       fmt::format("jit_reject(j, {});\n",
                   StringLiteral(fmt::format("`{}` must have from 0 to {} items", path, most)))}};
  if (!each.empty()) {
    branches.push_back(
        {"", fmt::format("for (int64_t i = 0; i < {}.count; i++)\n{}", member, Indented(each))});
  }
  return IfChain(branches);
}

std::string InputTypes::Validation() {
  std::string statements;
  for (const Field& input : spec_.inputs) {
    if (!input.is_offset) statements += Validate(input, "j->in->", input.name);
  }
  return statements;
}

}  // namespace trampc::emitter
