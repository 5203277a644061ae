// Seeded choices of text, which are the same under every compiler.
#pragma once

#include <concepts>
#include <initializer_list>
#include <string>
#include <string_view>

#include "compiler/check/search/random.h"

namespace trampc::testing {

struct Piece {
  Piece(std::string given) : text(std::move(given)) {}
  Piece(const char* given) : text(given) {}
  Piece(std::integral auto number) : text(std::to_string(number)) {}

  std::string text;
};

// Puts a piece in place of each `$`, and that piece again in place of `$1` to `$9`. Unlike the
// arguments of a call, the items between braces are worked out in order.
inline std::string Fill(std::string_view pattern, std::initializer_list<Piece> pieces) {
  std::string text;
  size_t next = 0;
  for (size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] != '$') {
      text += pattern[i];
    } else if (i + 1 < pattern.size() && pattern[i + 1] >= '1' && pattern[i + 1] <= '9') {
      text += pieces.begin()[pattern[++i] - '1'].text;
    } else {
      text += pieces.begin()[next++].text;
    }
  }
  return text;
}

class Dice : public search::Random {
 public:
  using Random::Random;

  int64_t From(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(Below(high - low + 1));
  }
  std::string Word(std::initializer_list<Piece> words) {
    return words.begin()[Below(words.size())].text;
  }
  int64_t Of(std::initializer_list<int64_t> numbers) {
    return numbers.begin()[Below(numbers.size())];
  }
};

}  // namespace trampc::testing
