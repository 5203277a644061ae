#pragma once

#include <string>

#include "cli/lsp/symbols.h"

namespace trampc::lsp {

// Plain text: where a slot lies, what a check asks, or the declaration of anything else. May be
// empty.
std::string DescribeSymbol(const Outline& outline, const Symbol& symbol);

// Markdown that shows `text` as it is.
std::string Fenced(const std::string& text);

}  // namespace trampc::lsp
