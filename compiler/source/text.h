// Small operations on UTF-8 text.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace trampc {

size_t CountCodePoints(std::string_view text);

// The code points [first, first + count) of `text`.
std::string_view SliceCodePoints(std::string_view text, size_t first, size_t count);

std::string_view WithoutByteOrderMark(std::string_view text);
std::string_view Trim(std::string_view text);
std::vector<std::string_view> Split(std::string_view text, char separator);
// At LF, CRLF or CR.
std::vector<std::string_view> SplitLines(std::string_view text);

// With control characters other than tabs written as \xNN.
std::string OneLine(std::string_view text);

// On one line, as valid UTF-8, without control characters.
std::string PlainText(std::string_view text);
// The same, and safe inside a block comment of C.
std::string EscapeComment(std::string_view text);

// `text`, shortened with an ellipsis if it is too long to quote in a message.
std::string Clip(std::string_view text);

// "; did you mean `x`?" for the candidate that is a slip of the finger away, else nothing.
std::string Suggest(std::string_view wrong, const std::vector<std::string>& candidates);

// Decimal digits, or hex ones after 0x.
std::optional<uint64_t> ParseUnsigned(std::string_view text);

// Pairs of hex digits in either case, with any blanks between the pairs.
std::optional<std::string> ParseHexBytes(std::string_view text);

// `text` as one word of a POSIX shell.
std::string ShellQuote(std::string_view text);

}  // namespace trampc
