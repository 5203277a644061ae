// Users' text, made safe for the place it is written into.
#pragma once

#include <string>
#include <string_view>

namespace trampc {

// On one line, as valid UTF-8, without control characters. The others start from this.
std::string PlainText(std::string_view text);

// For HTML and SVG, attributes included.
std::string EscapeXml(std::string_view text);
std::string EscapeComment(std::string_view text);

// In these, a `name` between backticks becomes code.
std::string ProseToHtml(std::string_view text);
std::string ProseToMarkdown(std::string_view text);

// A fenced block that nothing in `lines` can close.
std::string MarkdownBlock(std::string_view lines, std::string_view language);

}  // namespace trampc
