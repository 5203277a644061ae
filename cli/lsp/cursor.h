// What surrounds the cursor. It is read from the text, as that line is the least likely to parse.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "compiler/source/diagnostic.h"

namespace trampc::lsp {

struct Cursor {
  // `text` has plain lines.
  Cursor(std::string_view text, size_t offset);

  bool in_comment = false;
  bool in_string = false;
  std::string word;   // The name that it touches, or the content of its string.
  Location location;  // Of the word.
  size_t depth = 0;   // Of braces.

  std::string item;                      // The declaration, member or statement up to the word.
  std::string previous;                  // The word before, if only blanks are between them.
  std::optional<std::string> qualifier;  // After a dot: the name before it, if there is one.
  std::string callee;                    // At the start of an argument: the name before the `(`.
  bool precedes_colon = false;
};

}  // namespace trampc::lsp
