// Lines of tokens, and how their columns are aligned. Private to the formatter.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace trampc::syntax {

// The places in a line that are aligned with the other lines of its run, from left to right.
enum class Stop : uint8_t { kNone, kValue, kClause, kSecondClause, kComment };

struct Page {
  struct Piece {
    std::string text;
    size_t spaces = 0;  // Before it; for the first of a line, the indentation.
    Stop stop = Stop::kNone;
  };
  struct Place {
    size_t line = 0;
    size_t piece = 0;
  };
  struct Line {
    std::vector<Piece> pieces;
    size_t run = 0;
    std::optional<Place> under;  // Starts below this piece, unless that is too far to the right.
  };

  std::vector<Line> lines;
};

std::string AlignAndPrint(Page page);

}  // namespace trampc::syntax
