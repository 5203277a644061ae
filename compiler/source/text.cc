#include "compiler/source/text.h"

#include <fmt/format.h>
#include <utf8cpp/utf8.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <iterator>
#include <numeric>
#include <utility>

namespace trampc {
namespace {

bool StartsCodePoint(char byte) { return (byte & 0xc0) != 0x80; }

size_t OffsetOfCodePoint(std::string_view text, size_t index) {
  for (size_t offset = 0; offset < text.size(); ++offset) {
    if (StartsCodePoint(text[offset]) && index-- == 0) return offset;
  }
  return text.size();
}

// Swapping two neighbours counts as one slip.
size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<size_t> last = row;
  std::vector<size_t> before_last = row;
  for (size_t i = 1; i <= a.size(); ++i) {
    before_last = std::exchange(last, row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({last[j] + 1, row[j - 1] + 1, last[j - 1] + (a[i - 1] != b[j - 1])});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        row[j] = std::min(row[j], before_last[j - 2] + 1);
    }
  }
  return row.back();
}

}  // namespace

size_t CountCodePoints(std::string_view text) {
  return std::ranges::count_if(text, StartsCodePoint);
}

std::string_view SliceCodePoints(std::string_view text, size_t first, size_t count) {
  text.remove_prefix(OffsetOfCodePoint(text, first));
  return text.substr(0, OffsetOfCodePoint(text, count));
}

std::string_view WithoutByteOrderMark(std::string_view text) {
  return text.starts_with("\xef\xbb\xbf") ? text.substr(3) : text;
}

std::string_view Trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(kSpace)));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

std::vector<std::string_view> Split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (size_t end = 0; (end = text.find(separator)) != std::string_view::npos;) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

std::vector<std::string_view> SplitLines(std::string_view text) {
  std::vector<std::string_view> lines;
  for (std::string_view line : Split(text, '\n')) {
    if (line.ends_with('\r')) line.remove_suffix(1);
    std::ranges::copy(Split(line, '\r'), std::back_inserter(lines));
  }
  return lines;
}

std::string OneLine(std::string_view text) {
  std::string line;
  for (const unsigned char letter : text) {
    if ((letter < ' ' && letter != '\t') || letter == 0x7f) {
      line += fmt::format("\\x{:02x}", letter);
    } else {
      line += static_cast<char>(letter);
    }
  }
  return line;
}

std::string PlainText(std::string_view text) {
  std::string valid;
  // The blanks complete a character that is cut short, which replace_invalid would throw on.
  const std::string padded = std::string(text) + "   ";
  utf8::replace_invalid(padded.begin(), padded.end(), std::back_inserter(valid));
  valid.resize(valid.size() - 3);
  std::ranges::replace_if(
      valid, [](unsigned char c) { return c < ' ' || c == 0x7f; }, ' ');
  return valid;
}

std::string EscapeComment(std::string_view text) {
  std::string escaped;
  for (const char c : PlainText(text)) {
    const char last = escaped.empty() ? ' ' : escaped.back();
    const bool would_pair = (c == '/' && (last == '*' || last == '?')) || (c == '*' && last == '/');
    if (would_pair) escaped += ' ';
    escaped += c;
    // Compilers warn of the marks that reorder text, U+202A to U+202E and U+2066 to U+2069.
    const std::string_view last_three =
        std::string_view(escaped).substr(std::max<size_t>(escaped.size(), 3) - 3);
    if ((last_three >= "\xe2\x80\xaa" && last_three <= "\xe2\x80\xae") ||
        (last_three >= "\xe2\x81\xa6" && last_three <= "\xe2\x81\xa9"))
      escaped.resize(escaped.size() - 3);
  }
  return escaped;
}

std::string Clip(std::string_view text) {
  const std::string_view head = SliceCodePoints(text, 0, 60);
  return OneLine(head) + (head.size() < text.size() ? "..." : "");
}

std::string Suggest(std::string_view wrong, const std::vector<std::string>& candidates) {
  if (wrong.size() > 100) return "";
  size_t best = std::min<size_t>(3, wrong.size() / 3) + 1;
  const std::string* nearest = nullptr;
  for (const std::string& candidate : candidates) {
    const size_t distance = EditDistance(wrong, candidate);
    if (distance < best) {
      best = distance;
      nearest = &candidate;
    }
  }
  return nearest != nullptr ? "; did you mean `" + *nearest + "`?" : "";
}

std::optional<uint64_t> ParseUnsigned(std::string_view text) {
  const bool is_hex = text.starts_with("0x") || text.starts_with("0X");
  text.remove_prefix(is_hex ? 2 : 0);
  uint64_t number = 0;
  const auto [stop, error] = std::from_chars(text.begin(), text.end(), number, is_hex ? 16 : 10);
  if (error != std::errc() || stop != text.end()) return std::nullopt;
  return number;
}

std::optional<std::string> ParseHexBytes(std::string_view text) {
  std::string bytes;
  for (text = Trim(text); !text.empty(); text = Trim(text.substr(2))) {
    uint8_t byte = 0;
    if (text.size() < 2 ||
        std::from_chars(text.data(), text.data() + 2, byte, 16).ptr != text.data() + 2)
      return std::nullopt;
    bytes.push_back(static_cast<char>(byte));
  }
  return bytes;
}

std::string ShellQuote(std::string_view text) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("+,-./:=_").find(letter) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string(text);
  std::string quoted = "'";
  for (const char letter : text) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + "'";
}

}  // namespace trampc
