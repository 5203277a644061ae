#include "compiler/audit/judge/symbols.h"

#include <fmt/format.h>

#include <algorithm>

namespace trampc::audit {

uint32_t Symbols::OfCase(const std::string& name) const {
  for (uint32_t id = 1; is_of_case(id); ++id) {
    if (input_.SymbolName(id) == name) return id;
  }
  return 0;
}

uint32_t Symbols::IdOf(const std::string& name) {
  if (const uint32_t id = OfCase(name); id != 0) return id;
  const auto [known, is_new] =
      added_ids_.try_emplace(name, input_.symbol_count() + added_.size() + 1);
  if (is_new) added_.push_back(name);
  return known->second;
}

const std::string& Symbols::NameOf(uint32_t id) const {
  static const std::string own_code = "code";
  if (id == machine::Address::kOwnCode) return own_code;
  return is_of_case(id) ? input_.SymbolName(id) : added_[id - input_.symbol_count() - 1];
}

std::string Symbols::Describe(machine::Address address) const {
  if (address.symbol == 0) return fmt::format("{:#x}", static_cast<uint64_t>(address.number));
  return address.number == 0 ? fmt::format("`{}`", NameOf(address.symbol))
                             : fmt::format("`{}{:+#x}`", NameOf(address.symbol), address.number);
}

bool Symbols::Agree(machine::Address wanted, machine::Address found) {
  if (wanted.symbol == found.symbol ||
      (wanted.symbol != 0 && found.symbol != 0 && NameOf(wanted.symbol) == NameOf(found.symbol)))
    return wanted.number == found.number;
  if (!origin_ || (found.symbol != 0 && found.symbol != origin_->symbol) || !CanBeAddress(wanted) ||
      !CanBeAddress(found))
    return false;
  const uint64_t distance = static_cast<uint64_t>(found.number) - wanted.number;
  return distances_.try_emplace({wanted.symbol, found.symbol}, distance).first->second == distance;
}

std::vector<std::string> Symbols::Inferred() const {
  std::vector<std::string> names;
  for (const auto& [symbols, distance] : distances_) {
    const std::string& name = NameOf(symbols.first != 0 ? symbols.first : symbols.second);
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
  return names;
}

}  // namespace trampc::audit
