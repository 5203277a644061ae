// What trampc tells its user about bad input, as data. compiler/report turns it into text.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace trampc {

// A stretch of one line. Lines and columns count from 1, columns in code points; 0 is unknown.
struct Location {
  std::string file;
  uint32_t line = 0;
  uint32_t column = 0;
  uint32_t length = 1;
  std::string source_line;
};

// The location of the byte at `offset` of `text`, which is the content of `file`.
Location LocateOffset(std::string file, std::string_view text, size_t offset, uint32_t length = 1);

struct Note {
  Location location;
  std::string message;
};

struct Diagnostic {
  std::string code;  // Stable and documented, such as "unknown-name".
  Location location;
  std::string message;
  std::vector<Note> notes;
};

// The input is malformed: exit status 1.
class InputError : public std::runtime_error {
 public:
  explicit InputError(Diagnostic diagnostic)
      : std::runtime_error(diagnostic.message), diagnostic_(std::move(diagnostic)) {}
  const Diagnostic& diagnostic() const { return diagnostic_; }

 private:
  Diagnostic diagnostic_;
};

// The command line is wrong, or a file cannot be read or written: exit status 2.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace trampc
