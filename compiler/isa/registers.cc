#include "compiler/isa/registers.h"

#include <map>

namespace trampc {

std::string RegisterName(Register id, uint8_t width) {
  static constexpr std::array kLegacy = {"ax", "cx", "dx", "bx", "sp", "bp", "si", "di"};
  if (id <= kRbx && width < 4) return {kLegacy[id][0], width == 1 ? 'l' : 'x'};
  if (id < kR8) return (width == 4 ? "e" : "r") + std::string(kLegacy[id]);
  if (IsGeneral(id))
    return std::string("r").append(std::to_string(id)).append(width == 4 ? "d" : "");
  if (IsVector(id)) {
    return std::string(width == 64   ? "zmm"
                       : width == 32 ? "ymm"
                                     : "xmm")
        .append(std::to_string(id - kXmm0));
  }
  return id == kSt0 ? "st0" : id == kSt1 ? "st1" : id == kRip ? "rip" : "no register";
}

std::optional<SizedRegister> FindRegister(std::string_view name) {
  static const auto* const by_name = [] {
    auto* all = new std::map<std::string, SizedRegister, std::less<>>;
    const auto add = [&](int id, std::initializer_list<uint8_t> widths) {
      for (const uint8_t width : widths) {
        all->emplace(RegisterName(Register(id), width), SizedRegister{Register(id), width});
      }
    };
    for (int id = kRax; id < kXmm0; ++id) add(id, {4, 8});
    for (int id = kXmm0; id < kSt0; ++id) add(id, {16, 32, 64});
    add(kSt0, {kX87Width});
    add(kSt1, {kX87Width});
    add(kRip, {8});
    return all;
  }();
  const auto found = by_name->find(name);
  if (found == by_name->end()) return std::nullopt;
  return found->second;
}

}  // namespace trampc
