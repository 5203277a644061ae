// Requirements, assumptions and waivers.
#include <algorithm>

#include "compiler/resolve/context.h"
#include "compiler/source/limits.h"
#include "compiler/source/text.h"

namespace trampc::resolve {
namespace {

Requirement ResolveRequirement(Context& context, const Definition& definition) {
  context.AllowClauses(definition.clauses, {"above"});
  Requirement requirement{.name = definition.name.text,
                          .span = definition.name.span,
                          .condition = ResolveEarly(context, *definition.value, Kind::kBool),
                          .error = definition.words.empty() ? "" : definition.words[0].text,
                          .message = definition.message[0].text};
  for (const Term& value : std::span(definition.message).subspan(1)) {
    const Kind kind = context.TypeOf(Resolve(context, value, {})).kind;
    requirement.values.push_back(
        ResolveEarly(context, value, kind == Kind::kText ? kind : Kind::kInt));
  }
  size_t holes = 0;
  for (size_t at = 0; (at = requirement.message.find("{}", at)) != std::string::npos; at += 2)
    ++holes;
  if (holes != requirement.values.size()) {
    context.Fail("arity", definition.message[0].span, "the message has {} `{{}}` for {} values",
                 holes, requirement.values.size());
  }
  return requirement;
}

// It comes after the spec's own requirements, which usually say the same better.
void RequireListBound(Context& context, const Field& input) {
  const ExprId length = context.Make(Op::kCount, Kind::kInt,
                                     {ResolveInput(context, input.name, input.span)}, input.span);
  const ExprId too_long =
      context.Make(Op::kLess, Kind::kBool,
                   {context.Constant(Kind::kInt, input.domain.max_length), length}, input.span);
  context.spec.requirements.push_back(
      {input.name, input.span, Not(context, too_long, input.span), "E2BIG",
       fmt::format("`{}` holds at most {} items", input.name, input.domain.max_length)});
}

Waiver ResolveWaiver(Context& context, const Definition& definition) {
  context.AllowClauses(definition.clauses, {"if"});
  const syntax::Clause* condition = FindClause(definition.clauses, "if");
  Waiver waiver{.name = definition.name.text,
                .span = definition.name.span,
                .condition = condition != nullptr
                                 ? ResolveEarly(context, condition->value, Kind::kBool)
                                 : context.Constant(Kind::kBool, 1),
                .reason = definition.message[0].text};
  if (Trim(waiver.reason).empty() || definition.message.size() > 1) {
    context.Fail("arity", definition.message[0].span,
                 "a waiver ends in its reason: one string, not empty");
  }
  const std::vector<std::string> names(
      kCheckNames.begin(), kCheckNames.begin() + static_cast<size_t>(Check::kEvaluation));
  for (const syntax::Name& check : definition.words) {
    const auto found = std::ranges::find(names, check.text);
    if (found == names.end()) {
      context.Fail("unknown-name", check.span, "`{}` is not a check that can be waived{}",
                   Clip(check.text), Suggest(check.text, names));
    }
    waiver.checks.push_back(static_cast<Check>(found - names.begin()));
  }
  return waiver;
}

}  // namespace

void ResolveRules(Context& context) {
  Spec& spec = context.spec;
  for (const Definition* rule : context.declarations.All("require"))
    spec.requirements.push_back(ResolveRequirement(context, *rule));
  for (const Field& input : spec.inputs) {
    if (input.domain.type.kind == Kind::kList && input.domain.max_length < limits::kListLength)
      RequireListBound(context, input);
  }
  for (const Definition* rule : context.declarations.All("assume"))
    spec.assumptions.push_back(ResolveRequirement(context, *rule));
  for (const Definition* rule : context.declarations.All("waive"))
    spec.waivers.push_back(ResolveWaiver(context, *rule));
}

}  // namespace trampc::resolve
