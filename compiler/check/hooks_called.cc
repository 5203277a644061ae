#include "compiler/check/hooks_called.h"

#include <fmt/format.h>

#include <algorithm>

namespace trampc {
namespace {

// A call may go a little past a hook's address, such as over a landing pad.
constexpr uint64_t kFarthestEntry = 64;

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
               static_cast<uint64_t>(address.number) - hook.number < kFarthestEntry;
      };
      if (hook.kind == Kind::kNone || std::ranges::any_of(reached, is_hook)) continue;
      faults.Add(Check::kCallee, spec.inputs[i].span, [&] {
        return Explanation{
            fmt::format("the hook `{}[{}]` is never called", spec.inputs[i].name, position),
            {{code->span, "its code is declared here"}}};
      });
    }
  }
}

}  // namespace trampc
