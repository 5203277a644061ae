// Users' text, made safe for the place it is written into.
#pragma once

#include <string>
#include <string_view>

#include "compiler/source/text.h"

namespace trampc {

// For HTML and SVG, attributes included.
std::string EscapeXml(std::string_view text);

// In these, a `name` between backticks becomes code.
std::string ProseToHtml(std::string_view text);
std::string ProseToMarkdown(std::string_view text);

// A fenced block that nothing in `lines` can close.
std::string MarkdownBlock(std::string_view lines, std::string_view language);

}  // namespace trampc
