// What tests ask of diff's reports.
#pragma once

#include <doctest/doctest.h>

#include <nlohmann/json.hpp>
#include <set>
#include <string>

#include "compiler/source/text.h"

namespace trampc::testing {

using Names = std::set<std::string>;

inline Names Subjects(const nlohmann::json& diff, const char* impact) {
  Names names;
  for (const nlohmann::json& change : diff["changes"]) {
    if (change["class"] == impact) names.insert(change["subject"].get<std::string>());
  }
  return names;
}

inline void CheckFitsMail(const std::string& text) {
  for (const std::string_view line : Split(text, '\n'))
    CHECK_MESSAGE(CountCodePoints(line) <= 72, std::string(line));
}

}  // namespace trampc::testing
