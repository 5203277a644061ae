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

 private:
  DebugType Record(const Die& die, const std::string& keyword);
  DebugType Enum(const Die& die);
  DebugType Array(const Die& die);

  std::vector<Die> dies_;
  std::unordered_map<const void*, TypeId> ids_;
};

// The parameters of a function or of a function's type, with parameter packs opened.
std::vector<Die> ParametersOf(const Die& function);
bool IsVariadic(const Die& function);

}  // namespace trampc::c_abi
