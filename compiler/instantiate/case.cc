#include "compiler/instantiate/case.h"

#include <algorithm>

namespace trampc {

Case::Case(const Spec& spec) {
  inputs.reserve(spec.inputs.size());
  for (const Field& input : spec.inputs) {
    const bool is_unknown = input.domain.type.kind == Kind::kWord && input.domain.is_address &&
                            input.fallback == kNoExpr;
    const std::string& symbol = input.spelling.empty() ? input.name : input.spelling;
    inputs.push_back(is_unknown ? MakeSymbol(symbol) : Value{});
  }
}

Value Case::MakeSymbol(std::string name) {
  storage_->symbols.push_back(std::move(name));
  Value value{.kind = Kind::kWord};
  value.symbol = static_cast<uint32_t>(storage_->symbols.size());
  return value;
}

uint32_t FindHooksInput(const Spec& spec) {
  for (uint32_t i = 0; i < spec.inputs.size(); ++i) {
    const Type type = spec.inputs[i].domain.type;
    if (type.element == Kind::kRecord &&
        std::ranges::count(spec.records[type.detail].fields, "KIND", &Field::spelling) > 0) {
      return i;
    }
  }
  return kNoIndex;
}

}  // namespace trampc
