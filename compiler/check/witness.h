// Making a case that shows something whole and ready to paste.
#pragma once

#include <string>

#include "compiler/instantiate/case.h"

namespace trampc {

// With every default written out, and made-up addresses in place of symbols.
Case Complete(const Spec& spec, const Case& input);

// The options that give the case: " --signature '...' --hooks ... --set ...", quoted for a shell.
// Empty if no options do.
std::string AsOptions(const Spec& spec, const Case& input);

}  // namespace trampc
