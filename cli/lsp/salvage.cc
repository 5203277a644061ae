#include "cli/lsp/salvage.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <optional>
#include <span>

#include "compiler/source/limits.h"
#include "compiler/source/text.h"
#include "compiler/syntax/parse.h"

namespace trampc::lsp {
namespace {

constexpr int kRepairsPerDeclaration = 8;

std::string Join(std::span<const std::string> lines) {
  return fmt::to_string(fmt::join(lines, "\n"));
}

std::optional<size_t> FindBadLine(std::span<const std::string> lines) {
  try {
    syntax::Parse({{"", Join(lines)}}, 0);
    return std::nullopt;
  } catch (const InputError& error) {
    return std::clamp<size_t>(error.diagnostic().location.line, 1, lines.size()) - 1;
  }
}

bool BeginsDeclaration(const std::string& line) {
  return std::ranges::count(DeclarationKeywords(), line.substr(0, line.find(' '))) > 0;
}

bool Dangles(std::string_view line) {
  line = Trim(line);
  return line.ends_with(',') || line.ends_with('=') || line.ends_with(" and") ||
         line.ends_with(" or");
}

// A line that opens and closes the same braces, and says nothing else.
std::string OnlyBraces(const std::string& line) {
  std::string result;
  size_t open = 0;
  for (const char letter : MaskCommentsAndStrings(line)) {
    if (letter == '{') ++open;
    if (letter == '}' && open == 0) result += '}';
    if (letter == '}' && open > 0) --open;
  }
  while (open-- > 0) result += "; if true {";
  return result;
}

void Repair(std::span<std::string> lines) {
  const std::string mask = MaskCommentsAndStrings(Join(lines));
  const auto unclosed = std::ranges::count(mask, '{') - std::ranges::count(mask, '}');
  if (unclosed > 0) lines.back().append(unclosed, '}');
  for (int repairs = 0; repairs < kRepairsPerDeclaration; ++repairs) {
    const std::optional<size_t> bad = FindBadLine(lines);
    if (!bad) return;
    // A line that stops short is only noticed on the next.
    size_t above = *bad;
    while (above > 0 && Trim(lines[--above]).empty()) continue;
    std::string& line = lines[Dangles(lines[above]) ? above : *bad];
    line = OnlyBraces(line);
  }
  std::ranges::fill(lines, "");
}

std::string Repair(std::string_view text) {
  std::vector<std::string> lines;
  for (const std::string_view line : Split(WithoutByteOrderMark(text), '\n'))
    lines.emplace_back(line.substr(0, MaskCommentsAndStrings(line).find('#')));
  for (auto first = lines.begin(); first != lines.end();) {
    const auto next = std::find_if(first + 1, lines.end(), BeginsDeclaration);
    Repair(std::span(first, next));
    first = next;
  }
  return Join(lines);
}

std::optional<syntax::File> TryParse(std::string text, uint32_t index) {
  std::vector<SourceFile> files(index + 1);
  files[index].text = std::move(text);
  try {
    return syntax::Parse(files, index);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

}  // namespace

const std::vector<std::string>& DeclarationKeywords() {
  static const std::vector<std::string> kKeywords = {
      "amend",    "assume",  "bits",   "block",   "caller",  "confirmed", "convention", "covers",
      "encoding", "extends", "extern", "frame",   "import",  "input",     "language",   "let",
      "on",       "record",  "remove", "replace", "require", "struct",    "view",       "waive"};
  return kKeywords;
}

std::string MaskCommentsAndStrings(std::string_view text) {
  std::string mask(text);
  char inside = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\n') {
      inside = 0;
    } else if (inside == 0) {
      if (text[i] == '#' || text[i] == '"') inside = text[i];
    } else {
      mask[i] = inside;
      if (inside != '"') continue;
      if (text[i] == '"') inside = 0;
      if (text[i] == '\\' && i + 1 < text.size() && text[i + 1] != '\n') mask[++i] = '"';
    }
  }
  return mask;
}

syntax::File Salvage(const SourceFile& file, uint32_t index) {
  if (file.text.size() > limits::kSpecBytes) return {};
  if (std::optional<syntax::File> whole = TryParse(file.text, index)) return std::move(*whole);
  return TryParse(Repair(file.text), index).value_or(syntax::File{});
}

}  // namespace trampc::lsp
