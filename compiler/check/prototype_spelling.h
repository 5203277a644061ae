// The arguments and result of a case, as C.
#pragma once

#include <string>

#include "compiler/cases/case_json.h"

namespace trampc {

// The nearest plain C to values in the JSON of cases. C has no type for some, such as 3 bytes in a
// vector register, so the caller must try what it gets. An integer is signed unless it says not.
std::string SpellPrototype(const std::string& name, const Json& arguments, const Json& result,
                           bool is_variadic);

}  // namespace trampc
