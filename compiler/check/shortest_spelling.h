// Searches for the shortest options that still give a case of some kind.
#pragma once

#include <functional>
#include <optional>

#include "compiler/check/case_spelling.h"

namespace trampc {

// `will_do` judges the case that some options really give, and may throw InputError to say no.
// The search starts at `input`, and finds nothing if that will not do.
std::optional<CaseSpelling> ShortestSpelling(
    const Spec& spec, const Case& input,
    const std::function<bool(const CaseSpelling&, const Case&)>& will_do);

}  // namespace trampc
