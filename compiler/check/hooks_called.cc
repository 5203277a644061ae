#include "compiler/check/hooks_called.h"

#include <fmt/format.h>

#include <algorithm>

#include "compiler/machine/limits.h"

namespace trampc {
namespace {

// Does the case give a list whose default reads `list`, perhaps through other defaults? Then
// `list` no longer decides what is called.
bool IsOverridden(const Spec& spec, const Case& input, size_t list) {
  std::vector<ExprId> open;
  for (size_t i = 0; i < spec.inputs.size(); ++i) {
    if (input.inputs[i].kind == Kind::kList) open.push_back(spec.inputs[i].fallback);
  }
  for (std::vector<bool> is_seen(spec.exprs.size()); !open.empty();) {
    const ExprId id = open.back();
    open.pop_back();
    if (id == kNoExpr || is_seen[id]) continue;
    is_seen[id] = true;
    const Expr& expr = spec.exprs[id];
    if (expr.op == Op::kInput && static_cast<size_t>(expr.number) == list) return true;
    if (expr.op == Op::kInput) open.push_back(spec.inputs[expr.number].fallback);
    open.insert(open.end(), expr.operands.begin(), expr.operands.end());
  }
  return false;
}

}  // namespace

// The field that --hooks spells =SYMBOL is a hook's own code.
void CheckHooksAreCalled(const Instance& instance, std::span<const machine::Address> reached,
                         Faults& faults) {
  const Spec& spec = *instance.spec;
  for (size_t i = 0; i < spec.inputs.size(); ++i) {
    const Value& list = instance.input->inputs[i];
    if (list.kind != Kind::kList || list.size == 0 ||
        spec.inputs[i].domain.type.element != Kind::kRecord)
      continue;
    const std::vector<Field>& fields = spec.records[spec.inputs[i].domain.type.detail].fields;
    const auto code = std::ranges::find_if(fields, [](const Field& field) {
      return field.domain.callee && field.spelling == "=SYMBOL";
    });
    for (size_t position = 0; code != fields.end() && position < list.size; ++position) {
      const Value& hook = list.items[position].items[code - fields.begin()];
      const auto is_hook = [&](machine::Address address) {
        return address.symbol == hook.symbol &&
               static_cast<uint64_t>(address.number) - hook.number < machine::kFarthestEntry;
      };
      if (hook.kind == Kind::kNone || std::ranges::any_of(reached, is_hook)) continue;
      if (IsOverridden(spec, *instance.input, i)) break;
      faults.Add(Check::kCallee, spec.inputs[i].span, [&] {
        return Explanation{
            fmt::format("the hook `{}[{}]` is never called", spec.inputs[i].name, position),
            {{code->span, "its code is declared here"}}};
      });
    }
  }
}

}  // namespace trampc
