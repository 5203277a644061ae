// The `encoding` and `caller` sections.
#include "compiler/resolve/context.h"
#include "compiler/source/limits.h"
#include "compiler/source/text.h"

namespace trampc::resolve {
namespace {

struct Key {
  std::string_view section;
  std::string_view name;
  Type type;
  int64_t fallback = 0;
  bool is_limit = false;
};

// In the order of Setting.
constexpr auto kKeys = std::to_array<Key>({
    {"encoding", "origin", {Kind::kWord}},
    {"encoding", "zero_with_xor", {Kind::kBool}, 0},
    {"encoding", "sign_extend", {Kind::kBool}, 1},
    {"encoding", "max_size", {Kind::kInt}, limits::kCodeBytes, true},
    {"encoding", "max_distance", {Kind::kInt}, INT32_MAX, true},
    {"caller", "patch_site", {Kind::kBool}, 0},
    {"caller", "has_body", {Kind::kBool}, 1},
    {"caller", "passes", {Kind::kList, Kind::kRegister}},
    {"caller", "shares", {Kind::kList, Kind::kMemory}},
    {"caller", "stack_alignment", {Kind::kInt}, 16},
});

void ResolveNops(Context& context, const syntax::Member& member) {
  context.AllowClauses(member.clauses, {});
  const Expr list = context[Resolve(context, member.value, {}, Kind::kList)];
  if (list.op != Op::kList)
    context.Fail("type", member.value.span, "expected a fixed list of strings");
  for (const ExprId form : list.operands) {
    context.spec.nops.push_back(DecodeHex(context, form, member.value.span));
    if (context.spec.nops.back().size() != context.spec.nops.size()) {
      context.Fail("number", member.value.span, "form {0} of `nops` must be {0} bytes long",
                   context.spec.nops.size());
    }
  }
}

void ResolveSetting(Context& context, std::string_view section, const syntax::Member& member) {
  if (section == "encoding" && member.name.text == "nops") return ResolveNops(context, member);
  std::vector<std::string> names;
  for (size_t i = 0; i < kKeys.size(); ++i) {
    const Key& key = kKeys[i];
    if (key.section == section) names.emplace_back(key.name);
    if (key.section != section || key.name != member.name.text) continue;
    context.AllowClauses(member.clauses, key.is_limit ? std::vector<std::string>{"else"}
                                                      : std::vector<std::string>{});
    const ExprId value = ResolveEarly(context, member.value, key.type.kind);
    if (const Kind element = context.TypeOf(value).element;
        element != Kind::kNone && element != key.type.element) {
      context.Fail("type", member.value.span, "each item must be {}",
                   context.Describe({key.type.element}));
    }
    const syntax::Clause* error = FindClause(member.clauses, "else");
    context.spec.settings[i] = {value, member.name.span, error != nullptr ? error->value.text : ""};
    return;
  }
  context.Fail("unknown-name", member.name.span, "`{}` has no setting `{}`{}", section,
               Clip(member.name.text), Suggest(member.name.text, names));
}

}  // namespace

std::string DecodeHex(Context& context, ExprId text, Span span) {
  if (context.IsConstant(text) && context.TypeOf(text).kind == Kind::kText) {
    const std::optional<std::string> bytes =
        ParseHexBytes(context.spec.names[context[text].number]);
    if (bytes && !bytes->empty()) return *bytes;
  }
  context.Fail("number", span, "expected a string of bytes in hex, such as \"0f 0b\"");
}

void ResolveSettings(Context& context) {
  for (size_t i = 0; i < kKeys.size(); ++i) {
    if (static_cast<Setting>(i) == Setting::kOrigin) continue;
    const Op op = kKeys[i].type.kind == Kind::kList ? Op::kList : Op::kConstant;
    context.spec.settings[i].value =
        context.Make({.op = op, .type = kKeys[i].type, .number = kKeys[i].fallback}, {});
  }
  for (const char* section : {"encoding", "caller"}) {
    const Definition* definition = context.declarations.Find(section);
    if (definition == nullptr) continue;
    for (const syntax::Member& member : definition->members)
      ResolveSetting(context, section, member);
  }
}

}  // namespace trampc::resolve
