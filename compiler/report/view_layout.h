// A view at a struct, for people: each row with its offset, its accesses and its source.
#pragma once

#include <string>

#include "compiler/access/flat_view.h"

namespace trampc {

// With the offsets that `input` gives.
std::string FormatViewLayout(const FlatView& view, const Case& input, std::string_view indent = "");
std::string FormatViewComment(const FlatView& view, const Case& input);
std::string FormatViewSvg(const FlatView& view, const Case& input);

}  // namespace trampc
