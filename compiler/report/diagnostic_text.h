#pragma once

#include <string>
#include <string_view>

#include "compiler/source/diagnostic.h"

namespace trampc {

// "FILE:LINE:COLUMN: SEVERITY: MESSAGE [CODE]", the line with a caret under it, then the notes.
std::string FormatDiagnostic(const Diagnostic& diagnostic, std::string_view severity = "error");

}  // namespace trampc
