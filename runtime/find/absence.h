// What to say when a pattern matches nothing.
#pragma once

#include <span>
#include <string>

#include "runtime/find/pattern.h"

namespace trampc::runtime {

std::string ExplainAbsence(const Pattern& pattern, std::span<Module* const> modules);

}  // namespace trampc::runtime
