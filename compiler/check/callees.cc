// Is each routine called when its extern says, and no other time? What does the call leave behind?
#include <fmt/format.h>

#include <bit>

#include "compiler/check/questions.h"

namespace trampc {
namespace {

using enum Word::Tag;

void FailOwed(Machine& machine, uint64_t owed, const char* when) {
  machine.Fail(Check::kCallee, [&] {
    const Callee& callee = machine.spec.callees[std::countr_zero(owed)];
    return Explanation{fmt::format("on some path `{}` has not been called {}", callee.name, when),
                       {{callee.span, "it is declared here"}}};
  });
}

void ApplyReturn(Machine& machine, const Value& returned, int64_t serial) {
  if (returned.kind == Kind::kWord) {
    machine.General(kRax) = {.tag = kSymbol, .id = returned.symbol, .value = returned.number};
    return;
  }
  if (returned.kind == Kind::kToken) {
    machine.General(kRax) = {
        .tag = kToken, .id = static_cast<uint32_t>(returned.number), .value = serial};
    machine.latest_tokens[returned.number] = serial;
    return;
  }
  const bool is_verdict = returned.kind == Kind::kVerdict;
  if (is_verdict &&
      (machine.state.has_untested_verdict || machine.state.progress != State::kBeforeBody)) {
    machine.Fail(Check::kResult, [] {
      return Explanation{
          "this hook runs even if an earlier verdict, or the body, has settled the result"};
    });
  }
  machine.Forget(is_verdict ? kVerdict : kResult);
  machine.General(kRax) = {is_verdict ? kVerdict : kResult};
  machine.state.has_untested_verdict = is_verdict;
}

}  // namespace

void CheckCalleeIsDue(Machine& machine) {
  const uint32_t index = machine.instance->SourceOf(*machine.current).callee.index;
  if (index == kNoIndex) return;
  const uint64_t bit = uint64_t{1} << index;
  State& state = machine.state;
  if ((state.forbidden & bit) != 0) {
    machine.Fail(Check::kCallee, [&] {
      const Callee& callee = machine.spec.callees[index];
      return Explanation{
          fmt::format("on some path `{}` is called though no earlier call `owes` or `gates` it",
                      callee.name),
          {{callee.span, "it is declared here"}}};
    });
  }
  state.forbidden |= state.owed & bit;
  state.owed &= ~bit;
}

void ApplyEffects(Machine& machine) {
  const int64_t serial = machine.current - machine.instance->code.data();
  State& state = machine.state;
  for (const auto& [address, content] : machine.writes) {
    if (Word* cell = machine.Cell(address)) *cell = content;
  }
  for (const Instruction* effect : machine.effects) {
    if (effect->action.is(ClaimKind::kWrites)) {
      machine.Store(effect->a, {kOpaque});
    } else if (effect->action.is(ClaimKind::kReturns)) {
      ApplyReturn(machine, effect->a, serial);
    } else {
      const uint64_t bit = uint64_t{1} << machine.instance->SourceOf(*effect).callee.index;
      if ((state.owed & bit) != 0) FailOwed(machine, bit, "since the last time that this was");
      state.owed |= bit;
      state.forbidden &= ~bit;
      if (effect->action.is(ClaimKind::kOwes)) continue;
      // Until the result is tested, the callee is both owed and forbidden.
      state.forbidden |= bit;
      machine.gated = (machine.gate_token == serial ? machine.gated : 0) | bit;
      machine.gate_token = serial;
      if (machine.General(kRax).tag != kToken)
        machine.General(kRax) = {.tag = kToken, .id = kNoIndex, .value = serial};
    }
  }
  machine.writes.clear();
  machine.effects.clear();
}

void CheckNothingIsOwed(Machine& machine) {
  if (machine.state.owed != 0)
    FailOwed(machine, machine.state.owed, "by the time the trampoline ends");
}

// The field that --hooks spells =SYMBOL is a hook's own code.
void CheckHooksAreCalled(const Machine& machine, Faults& faults) {
  const Spec& spec = machine.spec;
  for (size_t i = 0; i < spec.inputs.size(); ++i) {
    const Value& list = machine.instance->input->inputs[i];
    if (list.kind != Kind::kList || list.size == 0 ||
        spec.inputs[i].domain.type.element != Kind::kRecord)
      continue;
    const std::vector<Field>& fields = spec.records[spec.inputs[i].domain.type.detail].fields;
    const auto code = std::ranges::find_if(fields, [](const Field& field) {
      return field.domain.callee && field.spelling == "=SYMBOL";
    });
    for (size_t position = 0; code != fields.end() && position < list.size; ++position) {
      const uint32_t symbol = list.items[position].items[code - fields.begin()].symbol;
      if (symbol == 0 ||
          std::ranges::find(machine.called_symbols, symbol) != machine.called_symbols.end())
        continue;
      faults.Add(Check::kCallee, spec.inputs[i].span, [&] {
        return Explanation{
            fmt::format("the hook `{}[{}]` is never called", spec.inputs[i].name, position),
            {{code->span, "its code is declared here"}}};
      });
    }
  }
}

}  // namespace trampc
