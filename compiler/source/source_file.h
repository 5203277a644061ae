// The text of specs, and positions in it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "compiler/source/diagnostic.h"

namespace trampc {

struct SourceFile {
  std::string path;
  std::string text;

  void serialize(auto& archive) { archive(path, text); }
};

// A Location in small: `file` indexes a list of SourceFiles. Line 0 means nowhere.
struct Span {
  uint32_t file = 0;
  uint32_t line = 0;
  uint32_t column = 0;
  uint32_t length = 0;

  bool operator==(const Span&) const = default;
  void serialize(auto& archive) { archive(file, line, column, length); }
};

Location Locate(const std::vector<SourceFile>& files, Span span);

// Reads at most `limit` + 1 bytes, so that the caller can refuse a longer file. Throws UsageError.
std::string ReadFileUpTo(const std::string& path, size_t limit);

// The text of a file of lines, without a byte order mark. Throws InputError too.
std::string ReadListFile(const std::string& path, size_t limit);

}  // namespace trampc
