#include "compiler/report/markup.h"

#include <algorithm>
#include <cctype>

namespace trampc {
namespace {

bool IsName(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '.' || c == ' ';
  });
}

std::string EscapeMarkdown(std::string_view text) {
  std::string escaped;
  for (const char c : PlainText(text)) {
    if (std::string_view("\\`*_[]<>|&~#!$@").find(c) != std::string_view::npos) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

std::string MarkNames(std::string_view text, std::string (*escape)(std::string_view),
                      std::string_view open, std::string_view close) {
  std::string marked;
  while (true) {
    const size_t first = text.find('`');
    const size_t second = first == std::string_view::npos ? first : text.find('`', first + 1);
    if (second == std::string_view::npos) return marked + escape(text);
    const std::string_view name = text.substr(first + 1, second - first - 1);
    if (IsName(name) && !text.substr(second + 1).starts_with('`')) {
      marked.append(escape(text.substr(0, first))).append(open).append(name).append(close);
    } else {
      marked += escape(text.substr(0, second + 1));
    }
    text.remove_prefix(second + 1);
  }
}

}  // namespace

std::string EscapeXml(std::string_view text) {
  std::string escaped;
  for (const char c : PlainText(text)) {
    switch (c) {
      case '&': escaped += "&amp;"; break;
      case '<': escaped += "&lt;"; break;
      case '>': escaped += "&gt;"; break;
      case '"': escaped += "&quot;"; break;
      default: escaped += c;
    }
  }
  return escaped;
}

std::string ProseToHtml(std::string_view text) {
  return MarkNames(text, EscapeXml, "<code>", "</code>");
}

std::string ProseToMarkdown(std::string_view text) {
  return MarkNames(text, EscapeMarkdown, "`", "`");
}

std::string MarkdownBlock(std::string_view lines, std::string_view language) {
  std::string fence = "```";
  while (lines.find(fence) != std::string_view::npos) fence += '`';
  return std::string(fence).append(language).append("\n").append(lines) + fence + "\n";
}

}  // namespace trampc
