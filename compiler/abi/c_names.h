// The type names that a prototype may use without defining them.
#pragma once

#include <string>
#include <string_view>
#include <unordered_map>

#include "compiler/abi/c_type.h"

namespace trampc::c_abi {

std::unordered_map<std::string, const CType*> WellKnownTypes(TypePool& pool, bool user_space);

}  // namespace trampc::c_abi
