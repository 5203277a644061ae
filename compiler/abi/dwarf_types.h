// Reads the types of DWARF.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "compiler/abi/debug_info.h"
#include "compiler/abi/die.h"

namespace trampc::c_abi {

class DwarfTypes {
 public:
  TypeId IdOf(const std::optional<Die>& die);
  DebugType Read(TypeId id);

  // The unit that names an entry's language and compiler. A partial unit, which dwz makes, goes by
  // its first importer, and a type unit by the file's first unit of C++.
  Die UnitOf(const Die& die) const;
  // Returns whether the part is new.
  bool AddImport(const Die& part, const Die& importer);
  void AddUnit(const Die& unit);

 private:
  DebugType Record(const Die& die, const std::string& keyword);
  DebugType Enum(const Die& die);
  DebugType Array(const Die& die);

  std::unordered_map<const Dwarf_CU*, Die> importers_;
  std::optional<Die> first_unit_;
  std::vector<Die> dies_;
  std::unordered_map<const void*, TypeId> ids_;
};

std::optional<Die> WithoutAliases(std::optional<Die> type);

// The parameters of a function or of a function's type, with parameter packs opened.
std::vector<Die> ParametersOf(const Die& function);
bool IsVariadic(const Die& function);

}  // namespace trampc::c_abi
