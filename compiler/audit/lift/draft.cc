#include "compiler/audit/lift/draft.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "compiler/audit/lift/trial.h"

namespace trampc::audit {
namespace {

// The compiler reports one error at a time. This bounds the statements compiled in all.
constexpr size_t kMostWork = 1'000'000;

struct Page {
  explicit Page(const Draft& draft) : text(draft.declarations + "block main {\n") {
    size_t line = 1 + std::ranges::count(text, '\n');
    first_lines.reserve(draft.statements.size() + 1);
    for (const DraftStatement& statement : draft.statements) {
      const std::string lines = statement.label + statement.wordings[statement.chosen];
      first_lines.push_back(line);
      line += std::ranges::count(lines, '\n');
      text += lines;
    }
    first_lines.push_back(line);
    text += draft.last_label + "}\n";
  }

  std::string text;
  std::vector<size_t> first_lines;  // Of each statement, and then of what follows.
};

// Of code that lies at the same offsets on both sides.
bool IsEmitted(const Piece& piece, const Stub& stub, const MachineCode& emitted) {
  if (!piece.is_instruction || piece.references.empty()) {
    return std::ranges::equal(piece.In(stub.code), piece.In(emitted)) &&
           stub.code.HolesIn(piece.offset, piece.end()).empty() &&
           emitted.HolesIn(piece.offset, piece.end()).empty();
  }
  const Piece twin = ReadPiece(emitted, piece.offset, piece.end());
  return MaskedBytes(stub.code, piece) == MaskedBytes(emitted, twin) &&
         std::ranges::equal(piece.references, twin.references,
                            [&](const Reference& a, const Reference& b) {
                              return a.reach == b.reach &&
                                     stub.book.Resolve(a.target) == stub.book.Resolve(b.target);
                            });
}

// Until all lengths are right, distances say nothing; and a jump may only be long because something
// that it spans is.
std::vector<size_t> FindWrong(const Draft& draft, const Page& page, const Trial& trial,
                              const Stub& stub) {
  std::vector<size_t> wrong_lengths;
  std::vector<size_t> wrong_jumps;
  for (size_t i = 0; i < draft.statements.size(); ++i) {
    const DraftStatement& statement = draft.statements[i];
    const auto lines = trial.bytes_by_line.begin();
    if (std::accumulate(lines + page.first_lines[i], lines + page.first_lines[i + 1], 0U) !=
        statement.piece.length)
      (statement.is_jump_to_label ? wrong_jumps : wrong_lengths).push_back(i);
  }
  if (!wrong_lengths.empty()) return wrong_lengths;
  if (!wrong_jumps.empty()) return wrong_jumps;
  std::vector<size_t> wrong;
  for (size_t i = 0; i < draft.statements.size(); ++i) {
    if (!IsEmitted(draft.statements[i].piece, stub, trial.code)) wrong.push_back(i);
  }
  return wrong;
}

}  // namespace

Settled Settle(Draft draft, const Stub& stub, const Language& language) {
  for (size_t work = 0; work < kMostWork; work += draft.statements.size()) {
    const Page page(draft);
    const Trial trial = TryText(language, page.text, stub.code.origin);
    std::vector<size_t> wrong;
    if (trial.error) {
      const size_t after = std::ranges::upper_bound(page.first_lines, trial.error->location.line) -
                           page.first_lines.begin();
      if (after == 0 || after == page.first_lines.size() || trial.error->code == "limit")
        return {.failure = trial.error->message};
      wrong = {after - 1};
    } else {
      wrong = FindWrong(draft, page, trial, stub);
    }
    if (wrong.empty()) return {page.text};
    for (const size_t index : wrong) {
      DraftStatement& statement = draft.statements[index];
      if (++statement.chosen < statement.wordings.size()) continue;
      return {.failure = fmt::format("no statement emits the bytes at offset {:#x}{}",
                                     statement.piece.offset,
                                     trial.error ? ": " + trial.error->message : "")};
    }
  }
  return {.failure = "too many of its statements had to be reworded"};
}

}  // namespace trampc::audit
