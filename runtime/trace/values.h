// Arguments and results as C would write them.
#pragma once

#include <string>

#include "runtime/trace/reader.h"

namespace trampc::tracelog {

// "?" if it is of no simple type.
std::string FormatValue(const Reader& log, const Typed& typed, const Value& value);

}  // namespace trampc::tracelog
