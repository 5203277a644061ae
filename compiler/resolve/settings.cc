// The `encoding` and `caller` sections.
#include "compiler/resolve/context.h"
#include "compiler/source/text.h"

namespace trampc::resolve {
namespace {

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
  for (const SettingKey& key : kSettingKeys) {
    if (key.section == section) names.emplace_back(key.name);
    if (key.section != section || key.name != member.name.text) continue;
    context.AllowClauses(member.clauses, key.is_limit ? std::vector<std::string>{"else"}
                                                      : std::vector<std::string>{});
    const ExprId value =
        key.type.kind == Kind::kConvention
            ? context.Constant(Kind::kConvention, ResolveConvention(context, member.value, {}))
            : ResolveEarly(context, member.value, key.type.kind);
    if (const Kind element = context.TypeOf(value).element;
        element != Kind::kNone && element != key.type.element) {
      context.Fail("type", member.value.span, "each item must be {}",
                   context.Describe({key.type.element}));
    }
    if (key.setting == Setting::kRedZone && context.IsConstant(value) && context[value].number < 0)
      context.Fail("number", member.value.span, "a red zone cannot be negative");
    const syntax::Clause* error = FindClause(member.clauses, "else");
    context.spec.settings[static_cast<size_t>(key.setting)] = {
        value, member.name.span, error != nullptr ? error->value.text : ""};
    return;
  }
  context.Fail("unknown-name", member.name.span, "`{}` has no setting `{}`{}", section,
               Clip(member.name.text), Suggest(member.name.text, names));
}

// What `caller` does not say follows from its convention.
void FollowConvention(Context& context) {
  Spec& spec = context.spec;
  const uint32_t convention = spec.ConventionOf(Setting::kConvention);
  const auto fill = [&](Setting key, int64_t number) {
    SettingValue& setting = spec.settings[static_cast<size_t>(key)];
    if (setting.span.line == 0) setting.value = context.Constant(KeyOf(key).type.kind, number);
  };
  fill(Setting::kBody, convention);
  fill(Setting::kRedZone, spec.conventions[convention].red_zone);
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
  for (const SettingKey& key : kSettingKeys) {
    if (key.setting == Setting::kOrigin) continue;
    const Op op = key.type.kind == Kind::kList ? Op::kList : Op::kConstant;
    context.spec.settings[static_cast<size_t>(key.setting)].value =
        context.Make({.op = op, .type = key.type, .number = key.fallback}, {});
  }
  for (const char* section : {"encoding", "caller"}) {
    const Definition* definition = context.declarations.Find(section);
    if (definition == nullptr) continue;
    for (const syntax::Member& member : definition->members)
      ResolveSetting(context, section, member);
  }
  FollowConvention(context);
}

}  // namespace trampc::resolve
