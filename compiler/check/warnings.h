// Contracts that cannot check anything. They are no findings, but "no findings" would mislead.
#pragma once

#include <string_view>
#include <vector>

#include "compiler/source/diagnostic.h"
#include "compiler/spec/spec.h"

namespace trampc {

// Only what is vacuous in every configuration, so it needs no case.
std::vector<Diagnostic> FindWarnings(const Spec& spec);

// For the `bytes` of a case that is given to `check`.
Diagnostic IgnoredBytesWarning(const Location& bytes);

bool IsWarningCode(std::string_view code);

}  // namespace trampc
