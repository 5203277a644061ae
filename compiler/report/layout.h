// One frame as a table.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "compiler/instantiate/instance.h"

namespace trampc {

// Where the spec's first view points, from rbp: the origin of the `ctx` offsets.
std::optional<int64_t> ContextOffset(const Spec& spec, const Frame& frame);

// `remarks` are written beside the slots whose indices they have.
std::string FormatLayout(const Spec& spec, const Frame& frame,
                         const std::map<uint32_t, std::string>& remarks = {},
                         std::string_view indent = "");

}  // namespace trampc
