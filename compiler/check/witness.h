// Making a case that shows something small, whole and ready to paste.
#pragma once

#include <functional>
#include <string>

#include "compiler/instantiate/case.h"

namespace trampc {

// Of two witnesses, the one of less weight is easier to read.
size_t Weight(const Spec& spec, const Case& input);

// Drops and simplifies elements of lists for as long as `still_shows` holds.
Case Shrink(const Spec& spec, Case input, const std::function<bool(const Case&)>& still_shows);

// With every default written out, and made-up addresses in place of symbols.
Case Complete(const Spec& spec, const Case& input);

// The options that give the case: " --signature '...' --hooks ... --set ...", quoted for a shell.
// Empty if no options do.
std::string AsOptions(const Spec& spec, const Case& input);

}  // namespace trampc
