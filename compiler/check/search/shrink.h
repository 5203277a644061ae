// Makes a case that shows something as small as it can be.
#pragma once

#include <functional>
#include <optional>

#include "compiler/instantiate/case.h"

namespace trampc {

// Of two witnesses, the one of less weight is easier to read.
size_t Weight(const Spec& spec, const Case& input);

// Drops elements, leaves values to their defaults and simplifies the rest, for as long as
// `still_shows` holds. It is greedy, and its work is limited, so a smaller case may exist.
Case Shrink(const Spec& spec, Case input, const std::function<bool(const Case&)>& still_shows);

// A wanted case that differs from `input` only in the type of one argument, or of the result.
std::optional<Case> ChangeOneType(const Spec& spec, const Case& input,
                                  const std::function<bool(const Case&)>& is_wanted);

}  // namespace trampc
