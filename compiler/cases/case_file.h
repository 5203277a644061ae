// Reads cases one at a time, in constant memory. They are JSON objects, one after another or in
// one array, on a line each or pretty-printed.
#pragma once

#include <cstdio>
#include <memory>
#include <string>

#include "compiler/cases/case_json.h"

namespace trampc {

class CaseFile {
 public:
  // "-" is standard input. Throws UsageError.
  explicit CaseFile(const std::string& path);

  // False at the end of the file. Throws InputError and UsageError.
  bool Next(Json& object);

  // Of the last case read.
  const CaseOrigin& origin() const { return origin_; }

 private:
  void Advance();
  void SkipToCase();
  void ReadCaseText();
  [[noreturn]] void Fail(const char* code, std::string message) const;
  [[noreturn]] void FailToRead() const;

  std::unique_ptr<FILE, int (*)(FILE*)> file_;
  int next_ = ' ';  // The byte at `line_` and `column_`, or EOF.
  uint32_t line_ = 1;
  uint32_t column_ = 0;
  bool in_array_ = false;
  std::string text_;
  CaseOrigin origin_;
};

}  // namespace trampc
