#include "cli/lsp/cursor.h"

#include <algorithm>
#include <cctype>

#include "cli/lsp/salvage.h"
#include "compiler/source/text.h"

namespace trampc::lsp {
namespace {

bool IsNameLetter(unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; }

std::string TrailingName(std::string_view text) {
  return {std::find_if_not(text.rbegin(), text.rend(), IsNameLetter).base(), text.end()};
}

std::string FindCallee(std::string_view item) {
  if (!item.ends_with('(') && !item.ends_with(',')) return "";
  for (size_t i = item.size(), closed = 0; i-- > 0;) {
    if (item[i] == ')') ++closed;
    if (item[i] == '(' && closed-- == 0) return TrailingName(item.substr(0, i));
  }
  return "";
}

}  // namespace

Cursor::Cursor(std::string_view text, size_t offset) {
  // A letter typed at the cursor shows what it is inside of.
  const std::string mask = MaskCommentsAndStrings(std::string(text.substr(0, offset)) + "x");
  in_comment = mask.back() == '#';
  in_string = mask.back() == '"';
  size_t start = offset - TrailingName(text.substr(0, offset)).size();
  size_t end = std::find_if_not(text.begin() + offset, text.end(), IsNameLetter) - text.begin();
  if (in_string) {
    start = text.rfind('"', offset - 1) + 1;
    end = std::min(text.size(), text.find_first_of("\"\n", offset));
  }
  word = text.substr(start, end - start);
  location = LocateOffset("", text, start, CountCodePoints(word));
  precedes_colon = text.substr(end).starts_with(':');

  const std::string_view before = std::string_view(mask).substr(0, start);
  for (const char letter : before) {
    if (letter == '{') ++depth;
    if (letter == '}' && depth > 0) --depth;
  }
  item = Trim(before.substr(before.find_last_of("\n;{") + 1));
  previous = TrailingName(item);
  callee = FindCallee(item);
  if (before.ends_with('.') && !before.ends_with(".."))
    qualifier = TrailingName(before.substr(0, before.size() - 1));
}

}  // namespace trampc::lsp
