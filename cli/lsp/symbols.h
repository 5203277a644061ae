// What a name at the cursor can mean. Completion lists the meanings; the others take the first.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/lsp/cursor.h"
#include "cli/lsp/outline.h"

namespace trampc::lsp {

struct Symbol {
  std::string name;
  std::string kind;  // A declaration's keyword, or "slot", "field", "local", "register" and so on.
  Span span;         // Nowhere, for what is built in.
};

// The likeliest first. A name may come more than once.
std::vector<Symbol> SymbolsAt(const Outline& outline, const Cursor& cursor);

// The meaning of the cursor's word.
std::optional<Symbol> FindSymbol(const Outline& outline, const Cursor& cursor);

// For `super`, and for the name in a `replace`, it is what was replaced.
std::optional<Span> FindDefinition(const Outline& outline, const Cursor& cursor);

}  // namespace trampc::lsp
