// The struct that a view shows, and its accessors' prototypes, as a header for C and C++.
#pragma once

#include <string>

#include "compiler/access/flat_view.h"

namespace trampc {

// Throws InputError for a name that C cannot take.
std::string FormatViewHeader(const FlatView& view);

}  // namespace trampc
