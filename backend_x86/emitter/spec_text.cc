#include "backend_x86/emitter/spec_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "compiler/source/text.h"

namespace trampc::emitter {
namespace {

// The line's size if it has none.
size_t StartOfComment(std::string_view line) {
  bool is_quoted = false;
  for (size_t i = 0; i < line.size(); i += line[i] == '\\' ? 2 : 1) {
    if (line[i] == '#' && !is_quoted) return i;
    is_quoted ^= line[i] == '"';
  }
  return line.size();
}

}  // namespace

SpecText::SpecText(const Spec& spec) : spec_(spec) {
  for (const SourceFile& file : spec.files)
    lines_.push_back(SplitLines(WithoutByteOrderMark(file.text)));
}

std::string_view SpecText::Line(Span span, int offset) const {
  const size_t index = int64_t{span.line} - 1 + offset;
  return span.line != 0 && index < lines_[span.file].size() ? lines_[span.file][index] : "";
}

std::string SpecText::Where(Span span) const {
  const std::filesystem::path path = spec_.files[span.file].path;
  return fmt::format("{}:{}", path.filename().string(), span.line);
}

std::string SpecText::At(Span span) const {
  return std::string(SliceCodePoints(Line(span), span.column - 1, span.length));
}

std::vector<std::string> SpecText::CommentsAbove(Span span) const {
  std::vector<std::string> comments;
  for (int offset = -1; Trim(Line(span, offset)).starts_with('#'); --offset)
    comments.emplace_back(Trim(Trim(Line(span, offset)).substr(1)));
  std::ranges::reverse(comments);
  return comments;
}

std::string SpecText::CommentBeside(Span span) const {
  const std::string_view line = Line(span);
  return std::string(Trim(line.substr(std::min(StartOfComment(line) + 1, line.size()))));
}

bool SpecText::BeginsLine(Span span) const {
  return Trim(SliceCodePoints(Line(span), 0, span.column - 1)).empty();
}

bool SpecText::EndsLine(Span span) const {
  const std::string_view line = Line(span);
  const std::string_view rest = SliceCodePoints(line.substr(0, StartOfComment(line)),
                                                span.column - 1 + span.length, line.size());
  return rest.find_first_not_of(" \t}") == rest.npos;
}

std::vector<std::string> SpecText::Quote(Span span, bool is_whole) const {
  if (span.line == 0) return {};
  std::vector<std::string> lines = CommentsAbove(span);
  const auto indent = [&](int offset) { return Line(span, offset).find_first_not_of(" \t"); };
  // Specs line their columns up with runs of blanks.
  const auto squeezed = [&](int offset) {
    std::string line(Trim(Line(span, offset)));
    const auto both_blank = [](char a, char b) { return a == ' ' && b == ' '; };
    line.erase(std::unique(line.begin(), line.end(), both_blank), line.end());
    return line;
  };
  std::string first = squeezed(0);
  if (!is_whole) first = Trim(first.substr(0, first.find('{')));
  lines.push_back(fmt::format("{}: {}", Where(span), first));
  for (int next = 1; is_whole && indent(next) != std::string::npos && indent(next) > indent(0);
       ++next)
    lines.push_back("  " + squeezed(next));
  return lines;
}

void SpecText::Refuse(Span span, const std::string& what) const {
  throw InputError({"no-emitter", spec_.Locate(span), "an emitter cannot be made for " + what});
}

}  // namespace trampc::emitter
