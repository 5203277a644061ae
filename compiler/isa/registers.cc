#include "compiler/isa/registers.h"

#include <fmt/format.h>

#include <array>
#include <map>

namespace trampc {
namespace {

std::string GeneralName(SizedRegister reg) {
  static constexpr std::array<std::string_view, 8> kLegacy = {"ax", "cx", "dx", "bx",
                                                              "sp", "bp", "si", "di"};
  const size_t number = NumberOf(reg.id);
  if (number >= kLegacy.size()) {
    return fmt::format("r{}{}", number,
                       reg.width == 1   ? "b"
                       : reg.width == 2 ? "w"
                       : reg.width == 4 ? "d"
                                        : "");
  }
  const std::string_view name = kLegacy[number];
  if (reg.width == 1)
    return fmt::format("{}{}", name.ends_with('x') ? name.substr(0, 1) : name,
                       reg.is_high ? 'h' : 'l');
  return fmt::format("{}{}", reg.width == 2 ? "" : reg.width == 4 ? "e" : "r", name);
}

}  // namespace

std::string RegisterName(SizedRegister reg) {
  if (IsGeneral(reg.id)) return GeneralName(reg);
  if (IsVector(reg.id))
    return fmt::format("{}mm{}",
                       reg.width == 64   ? 'z'
                       : reg.width == 32 ? 'y'
                                         : 'x',
                       NumberOf(reg.id));
  if (IsMask(reg.id)) return fmt::format("k{}", NumberOf(reg.id));
  if (IsX87(reg.id)) return fmt::format("st{}", NumberOf(reg.id));
  return reg.id == kRip ? "rip" : reg.id == kRflags ? "rflags" : "no register";
}

const std::vector<SizedRegister>& NamedRegisters() {
  static const auto* const registers = [] {
    auto* all = new std::vector<SizedRegister>;
    const auto add = [&](Register (*nth)(int), int count, std::initializer_list<uint8_t> widths) {
      for (const uint8_t width : widths) {
        for (int number = 0; number < count; ++number) all->push_back({nth(number), width});
      }
    };
    add(GeneralRegister, kGeneralRegisters, {8, 4, 2, 1});
    for (const Register id : {kRax, kRcx, kRdx, kRbx}) all->push_back({id, 1, true});
    add(VectorRegister, kVectorRegisters, {16, 32, 64});
    add(MaskRegister, kMaskRegisters, {8});
    add(X87Register, kX87Registers, {kX87Width});
    all->push_back({kRip, 8});
    return all;
  }();
  return *registers;
}

std::optional<SizedRegister> FindRegister(std::string_view name) {
  static const auto* const by_name = [] {
    auto* all = new std::map<std::string, SizedRegister, std::less<>>;
    for (const SizedRegister reg : NamedRegisters()) all->emplace(RegisterName(reg), reg);
    return all;
  }();
  const auto found = by_name->find(name);
  if (found == by_name->end()) return std::nullopt;
  return found->second;
}

}  // namespace trampc
