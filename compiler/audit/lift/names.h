// Text from a binary -> names, strings and comments that it cannot break out of.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "compiler/audit/lift/lift.h"

namespace trampc::audit {

// The inputs, labels and slots of one spec.
class Names {
 public:
  explicit Names(const Language& language) : language_(language) {}

  // An identifier like `wanted` that means nothing yet, with _2, _3, ... if it is taken.
  std::string Take(std::string_view wanted);
  // STEM_0, then STEM_1, and so on.
  std::string TakeNumbered(const std::string& stem);

 private:
  bool IsBuiltIn(const std::string& name) const;

  const Language& language_;
  std::set<std::string> taken_;
  std::map<std::string, size_t> counts_;
};

// In quotes. Nothing if a string of the language cannot hold it.
std::optional<std::string> WriteString(std::string_view text);
// Printable ASCII, with \xNN for any other byte.
std::string WriteComment(std::string_view text);

}  // namespace trampc::audit
