#include "cli/symbol_names.h"

namespace trampc::cli {

uint32_t FindBodyInput(const Spec& spec) {
  for (uint32_t i = 0; i < spec.inputs.size(); ++i) {
    const CalleeId callee = spec.inputs[i].domain.callee;
    if (callee && spec[callee].is_original()) return i;
  }
  return kNoIndex;
}

void NameBody(const Spec& spec, const std::string& symbol, Case& input) {
  const uint32_t index = FindBodyInput(spec);
  if (index == kNoIndex) return;
  Value& body = input.inputs[index];
  if (body.symbol != 0 && input.SymbolName(body.symbol) == spec.inputs[index].name)
    body = input.MakeSymbol(symbol);
}

std::string NameSymbolOf(const GivenCase& given) { return "trampc_name." + given.symbol; }

void PointAtName(const Spec& spec, const GivenCase& given, Case& input) {
  for (size_t i = 0; i < spec.inputs.size() && !given.symbol.empty(); ++i) {
    Value& value = input.inputs[i];
    const bool is_open =
        value.kind == Kind::kNone || (value.kind == Kind::kWord && value.symbol != 0 &&
                                      input.SymbolName(value.symbol) == "&NAME");
    if (spec.inputs[i].spelling == "&NAME" && spec.inputs[i].domain.is_address &&
        spec.inputs[i].domain.type.kind == Kind::kWord && is_open)
      value = input.MakeSymbol(NameSymbolOf(given));
  }
}

Case WithNameOf(const audit::Stub& stub, const Spec& spec, const GivenCase& given) {
  Case input = given.input;
  if (!stub.book.SymbolsCalled(NameSymbolOf(given)).empty()) PointAtName(spec, given, input);
  return input;
}

}  // namespace trampc::cli
