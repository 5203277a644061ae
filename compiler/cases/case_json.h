// A case as a JSON object, in both directions. docs/reference/cases.md describes the format.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

#include "compiler/instantiate/case.h"

namespace trampc {

using Json = nlohmann::ordered_json;

inline constexpr int kCaseFormatVersion = 1;

// Where a case came from, for messages. `text` is its JSON, if it was read from a file.
struct CaseOrigin {
  std::string file;
  uint32_t line = 0;
  std::string_view text;
  uint32_t indent = 0;  // The columns that precede `text` on its first line.

  // As near as it can to the value at `path`, such as "function.args[2].size".
  Location Locate(std::string_view path = "") const;
  Location LocateByte(size_t offset, uint32_t length = 1) const;
};

// Throws InputError for text that is not JSON or is past a limit.
Json ParseJson(std::string_view text, const CaseOrigin& origin);

// Keys that the spec does not declare are ignored. Throws InputError.
Case BindCase(const Spec& spec, const Json& object, const CaseOrigin& origin);

// Leaves out what the case leaves to defaults, and addresses that are only known by their path.
Json CaseToJson(const Spec& spec, const Case& input);

// Can System V classification give a value of that size these classes?
bool ClassesAreSound(int64_t size, std::span<const Value> classes);

}  // namespace trampc
