// Tells the characters that give JSON its structure from those inside its strings.
#pragma once

#include <utility>

namespace trampc {

class JsonQuotes {
 public:
  // Call it for each character in turn. The quotes themselves count as inside.
  bool IsInside(char letter) {
    const bool was_open = is_open_;
    if (std::exchange(is_escaped_, false)) return true;
    is_escaped_ = is_open_ && letter == '\\';
    if (letter == '"') is_open_ = !is_open_;
    return was_open || is_open_;
  }

 private:
  bool is_open_ = false;
  bool is_escaped_ = false;
};

}  // namespace trampc
