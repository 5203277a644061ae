// One frame as a table.
#pragma once

#include <map>
#include <string>

#include "compiler/instantiate/instance.h"

namespace trampc {

// "-8", or "area-8" below the dynamic slot `area`, for an offset in the section of `slot`.
std::string OffsetText(const Spec& spec, const Frame& frame, uint32_t slot, int64_t offset);

// `remarks` are written beside the slots whose indices they have.
std::string FormatLayout(const Spec& spec, const Frame& frame,
                         const std::map<uint32_t, std::string>& remarks = {},
                         std::string_view indent = "");

}  // namespace trampc
