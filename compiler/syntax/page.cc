#include "compiler/syntax/page.h"

#include <algorithm>
#include <map>

#include "compiler/source/text.h"

namespace trampc::syntax {
namespace {

// Anything wider stands out by itself, and does not push the rest of its run to the right.
constexpr size_t kWidestCell = 50;
constexpr size_t kWidestCommentedLine = 80;

size_t EndOfPieces(const Page::Line& line, size_t count) {
  size_t column = 0;
  for (size_t i = 0; i < count; ++i)
    column += line.pieces[i].spaces + CountCodePoints(line.pieces[i].text);
  return column;
}

size_t StartOfPiece(const Page::Line& line, size_t piece) {
  return EndOfPieces(line, piece) + line.pieces[piece].spaces;
}

size_t FindStop(const Page::Line& line, Stop stop) {
  return std::ranges::find(line.pieces, stop, &Page::Piece::stop) - line.pieces.begin();
}

bool SetsColumn(const Page::Line& line, size_t piece) {
  const size_t end = EndOfPieces(line, piece);
  if (line.pieces[piece].stop == Stop::kComment) return end <= kWidestCommentedLine;
  size_t cell = 0;
  for (size_t i = 0; i < piece; ++i) {
    if (line.pieces[i].stop != Stop::kNone) cell = i;
  }
  return end - StartOfPiece(line, cell) <= kWidestCell;
}

void Align(Page& page, Stop stop) {
  std::map<size_t, size_t> column_of_run;
  for (const Page::Line& line : page.lines) {
    const size_t piece = FindStop(line, stop);
    if (piece < line.pieces.size() && SetsColumn(line, piece))
      column_of_run[line.run] = std::max(column_of_run[line.run], StartOfPiece(line, piece));
  }
  for (Page::Line& line : page.lines) {
    const size_t piece = FindStop(line, stop);
    if (piece == line.pieces.size()) continue;
    const size_t start = StartOfPiece(line, piece);
    line.pieces[piece].spaces += std::max(start, column_of_run[line.run]) - start;
  }
}

void HangUnderBrackets(Page& page) {
  for (Page::Line& line : page.lines) {
    if (!line.under || line.under->piece > kWidestCell) continue;
    const size_t column = StartOfPiece(page.lines[line.under->line], line.under->piece);
    if (column <= kWidestCell) line.pieces.front().spaces = column;
  }
}

}  // namespace

std::string AlignAndPrint(Page page) {
  for (const Stop stop : {Stop::kValue, Stop::kClause, Stop::kSecondClause}) Align(page, stop);
  HangUnderBrackets(page);
  Align(page, Stop::kComment);
  std::string text;
  for (const Page::Line& line : page.lines) {
    for (const Page::Piece& piece : line.pieces) text.append(piece.spaces, ' ').append(piece.text);
    text += '\n';
  }
  return text;
}

}  // namespace trampc::syntax
