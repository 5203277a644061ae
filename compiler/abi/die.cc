#include "compiler/abi/die.h"

#include "compiler/abi/classify.h"

namespace trampc::c_abi {

std::vector<Die> Die::Children() const {
  std::vector<Die> children;
  Dwarf_Die child;
  for (int status = dwarf_child(&die_, &child); status <= 0;
       status = dwarf_siblingof(&child, &child)) {
    if (status < 0) throw Refusal(std::string("the DWARF is damaged: ") + dwarf_errmsg(-1));
    children.emplace_back(child);
  }
  return children;
}

Die Die::Unit() const {
  Dwarf_Die unit;
  return dwarf_diecu(&die_, &unit, nullptr, nullptr) != nullptr ? Die(unit) : *this;
}

std::optional<Die> Die::Link(unsigned attribute) const {
  Dwarf_Attribute value;
  Dwarf_Die target;
  if (dwarf_formref_die(dwarf_attr(&die_, attribute, &value), &target) == nullptr) return {};
  return Die(target);
}

bool Die::Flag(unsigned attribute) const {
  Dwarf_Attribute value;
  bool flag = false;
  return dwarf_formflag(dwarf_attr_integrate(&die_, attribute, &value), &flag) == 0 && flag;
}

std::optional<uint64_t> Die::Number(unsigned attribute) const {
  Dwarf_Attribute value;
  Dwarf_Word number = 0;
  if (dwarf_formudata(dwarf_attr_integrate(&die_, attribute, &value), &number) != 0) return {};
  return number;
}

std::string_view Die::Text(unsigned attribute) const {
  Dwarf_Attribute value;
  const char* text = dwarf_formstring(dwarf_attr_integrate(&die_, attribute, &value));
  return text != nullptr ? text : "";
}

std::string_view Die::LinkageName() const {
  const std::string_view name = Text(DW_AT_linkage_name);
  return name.empty() ? Text(DW_AT_MIPS_linkage_name) : name;
}

std::optional<Die> Die::Type() const {
  Dwarf_Attribute value;
  Dwarf_Die target;
  if (dwarf_attr_integrate(&die_, DW_AT_type, &value) == nullptr) return {};
  if (dwarf_formref_die(&value, &target) == nullptr) {
    throw Refusal(std::string("a type cannot be found in the DWARF: ") + dwarf_errmsg(-1));
  }
  return Die(target).Link(DW_AT_signature).value_or(Die(target));
}

Die Die::Origin() const {
  Die origin = *this;
  for (int hops = 0; hops < 8; ++hops) {
    const std::optional<Die> next = origin.Link(DW_AT_abstract_origin);
    if (!next) break;
    origin = *next;
  }
  return origin;
}

bool Die::IsCxx() const {
  constexpr uint64_t kCxx17 = 0x2a;
  constexpr uint64_t kCxx20 = 0x2b;
  const uint64_t language = Unit().Number(DW_AT_language).value_or(0);
  return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
         language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14 ||
         language == kCxx17 || language == kCxx20;
}

}  // namespace trampc::c_abi
