#include "compiler/cases/case_file.h"

#include <fmt/format.h>

#include <cerrno>
#include <cstring>
#include <nlohmann/json.hpp>

#include "compiler/cases/json_quotes.h"
#include "compiler/source/limits.h"

namespace trampc {
namespace {

bool IsBlank(int byte) { return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n'; }
bool IsOfByteOrderMark(int byte) { return byte == 0xef || byte == 0xbb || byte == 0xbf; }

}  // namespace

CaseFile::CaseFile(const std::string& path)
    : file_(path == "-" ? stdin : std::fopen(path.c_str(), "rb"),
            [](FILE* file) { return file == stdin ? 0 : std::fclose(file); }),
      origin_{path == "-" ? "<stdin>" : path} {
  if (file_ == nullptr) FailToRead();
}

void CaseFile::FailToRead() const {
  throw UsageError(fmt::format("cannot read {}: {}", origin_.file, std::strerror(errno)));
}

void CaseFile::Fail(const char* code, std::string message) const {
  throw InputError({code, {origin_.file, origin_.line, origin_.indent + 1}, std::move(message)});
}

inline void CaseFile::Advance() {
  if (next_ == '\n') {
    ++line_;
    column_ = 0;
  }
  next_ = getc_unlocked(file_.get());
  if (next_ == EOF && std::ferror(file_.get()) != 0) FailToRead();
  if ((next_ & 0xc0) != 0x80) ++column_;
}

void CaseFile::SkipToCase() {
  for (;; Advance()) {
    if (next_ == (in_array_ ? ']' : '[')) {
      in_array_ = !in_array_;
    } else if (column_ <= 1 && IsOfByteOrderMark(next_)) {
      column_ = 0;
    } else if (!IsBlank(next_) && !(in_array_ && next_ == ',')) {
      break;
    }
  }
  origin_.line = line_;
  origin_.indent = std::max(column_, 1U) - 1;  // A stray byte of UTF-8 counts no column.
}

// Up to the bracket that closes the case. What cannot be JSON ends it early, for the parser to
// name.
void CaseFile::ReadCaseText() {
  text_.clear();
  JsonQuotes quotes;
  int depth = 0;
  for (char previous = ':'; next_ != EOF; Advance()) {
    const auto letter = static_cast<char>(next_);
    if (letter == '\0') Fail("encoding", "this is not UTF-8 text; save the file as UTF-8");
    if (text_.size() == limits::kCaseBytes)
      Fail("limit", fmt::format("a case may take at most {} bytes", limits::kCaseBytes));
    const bool is_quoted = quotes.IsInside(letter);
    const bool begins_next_case =
        letter == '{' && !is_quoted && column_ == 1 && std::strchr(":,[", previous) == nullptr;
    if (begins_next_case || (letter == '\n' && (is_quoted || depth == 0))) break;
    text_ += letter;
    if (!IsBlank(letter)) previous = letter;
    if (is_quoted) continue;
    if (letter == '{' || letter == '[') ++depth;
    if ((letter == '}' || letter == ']') && --depth <= 0) return Advance();
  }
  while (IsBlank(text_.back())) text_.pop_back();
}

bool CaseFile::Next(Json& object) {
  SkipToCase();
  if (next_ == EOF) {
    if (in_array_) Fail("json", "the file ends before the `]` of its array of cases");
    return false;
  }
  ReadCaseText();
  origin_.text = text_;
  object = ParseJson(text_, origin_);
  return true;
}

}  // namespace trampc
