// Runs `trampc audit`, and reads its JSON.
#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "compiler/source/text.h"
#include "tests/support/shell.h"

namespace trampc::testing {

inline std::vector<nlohmann::json> ParseLines(const std::string& text) {
  std::vector<nlohmann::json> objects;
  for (const std::string_view line : SplitLines(text)) {
    if (!line.empty()) objects.push_back(nlohmann::json::parse(line));
  }
  return objects;
}

inline std::vector<nlohmann::json> AuditAll(const Scratch& scratch, const std::string& arguments) {
  const Outcome outcome = scratch.Run("trampc audit --format json " + arguments);
  std::vector<nlohmann::json> audits = ParseLines(outcome.out);
  REQUIRE_MESSAGE(!audits.empty(), outcome.err);
  const auto is_kept = [](const nlohmann::json& it) { return it["verdict"] == "kept"; };
  CHECK(outcome.status == (std::ranges::all_of(audits, is_kept) ? 0 : 1));
  return audits;
}

inline nlohmann::json AuditOne(const Scratch& scratch, const std::string& arguments) {
  const std::vector<nlohmann::json> audits = AuditAll(scratch, arguments);
  REQUIRE(audits.size() == 1);
  return audits[0];
}

// Each finding on a line, as "CHECK: MESSAGE".
inline std::string Findings(const nlohmann::json& audit) {
  std::string text;
  for (const nlohmann::json& finding : audit["findings"]) {
    text.append(finding["check"].get<std::string>()).append(": ");
    text.append(finding["message"].get<std::string>()).append("\n");
  }
  return text;
}

inline void ExpectVerdict(const nlohmann::json& audit, const std::string& verdict,
                          const std::string& finding = "") {
  INFO(audit["id"].get<std::string>(), " has\n", Findings(audit));
  CHECK(audit["verdict"].get<std::string>() == verdict);
  CHECK_MESSAGE(Contains(Findings(audit), finding), finding);
}

// The prototypes of the kinds that are not kept, each followed by a semicolon.
inline std::string Unsafe(const nlohmann::json& audit) {
  std::string text;
  for (const nlohmann::json& kind : audit["kinds"]) {
    if (kind["verdict"] != "kept") text.append(kind["prototype"].get<std::string>()).append(";");
  }
  return text;
}

}  // namespace trampc::testing
