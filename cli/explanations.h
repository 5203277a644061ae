// What `trampc explain` says of each check.
#pragma once

#include <string>
#include <string_view>

namespace trampc::cli {

struct Explanation {
  std::string_view check;
  std::string_view summary;
  std::string_view description;
  // Two specs in one: a line that begins with `-` is only in the failing one, and one with `+` only
  // in the corrected one.
  std::string_view examples;
  std::string_view types;  // C source, if the check needs --types.

  std::string Failing() const;
  std::string Corrected() const;
};

const Explanation* FindExplanation(std::string_view check);

}  // namespace trampc::cli
