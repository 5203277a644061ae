// The protocol's ways of naming files and places. It counts from 0, and columns in UTF-16 units.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "compiler/source/diagnostic.h"

namespace trampc::lsp {

struct Position {
  uint32_t line = 0;
  uint32_t character = 0;
};

struct Range {
  Position start;
  Position end;
};

// A position past the end of its line, or of the text, means that end.
size_t OffsetOf(std::string_view text, Position position);
Position EndOf(std::string_view text);
Range RangeOf(const Location& location);

// `text` with every position kept, but with no line end or mark that the compiler counts otherwise.
std::string WithPlainLines(std::string_view text);

// Always absolute, even for a document that is not a file.
std::string PathOfUri(std::string_view uri);
std::string UriOfPath(std::string_view path);

}  // namespace trampc::lsp
