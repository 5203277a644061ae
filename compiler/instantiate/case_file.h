// Reads a JSON Lines file one line at a time, in constant memory.
#pragma once

#include <fstream>
#include <string>
#include <vector>

#include "compiler/instantiate/case_json.h"

namespace trampc {

class CaseFile {
 public:
  // "-" is standard input. Throws UsageError.
  explicit CaseFile(const std::string& path);

  // False at the end of the file. Blank lines are skipped. Throws InputError and UsageError.
  bool Next(Json& object);

  // Of the last line read.
  const CaseOrigin& origin() const { return origin_; }

 private:
  [[noreturn]] void FailToRead() const;

  std::ifstream file_;
  std::istream& stream_;
  std::string line_;
  CaseOrigin origin_;
};

}  // namespace trampc
