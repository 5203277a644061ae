#include "cli/lsp/hover.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "cli/explanations.h"
#include "compiler/report/instruction_tables.h"
#include "compiler/report/slot_formula.h"
#include "compiler/source/text.h"
#include "compiler/spec/suffixes.h"

namespace trampc::lsp {
namespace {

// The line of a declaration, and the comment above it.
std::string Quote(const SourceFile& file, uint32_t line) {
  std::vector<std::string_view> lines = Split(file.text, '\n');
  lines.resize(line);
  std::ranges::transform(lines, lines.begin(), Trim);
  auto first = lines.end() - 1;
  while (first != lines.begin() && first[-1].starts_with('#')) --first;
  return fmt::to_string(fmt::join(first, lines.end(), "\n"));
}

}  // namespace

std::string DescribeSymbol(const Outline& outline, const Symbol& symbol) {
  if (symbol.kind == "slot") return FormulaOfSlot(outline.declarations, symbol.name).Text();
  if (const isa::Row* row = isa::FindRow(symbol.name);
      row != nullptr && symbol.kind == "instruction")
    return DescribeInstruction(*row);
  if (symbol.kind == "suffix")
    return fmt::format("# {}", std::ranges::find(Suffixes(), symbol.name, &Suffix::name)->meaning);
  if (symbol.kind == "check") {
    const cli::Explanation* explanation = cli::FindExplanation(symbol.name);
    return explanation != nullptr ? std::string(explanation->description) : "";
  }
  return symbol.span.line != 0 ? Quote(outline.files[symbol.span.file], symbol.span.line) : "";
}

std::string Fenced(const std::string& text) {
  size_t longest = 2;
  size_t run = 0;
  for (const char letter : text) {
    run = letter == '`' ? run + 1 : 0;
    longest = std::max(longest, run);
  }
  return fmt::format("{0}tramp\n{1}\n{0}", std::string(longest + 1, '`'), text);
}

}  // namespace trampc::lsp
