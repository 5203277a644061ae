// The part of case_json.h that turns text into JSON, and finds places in that text.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "compiler/cases/case_json.h"
#include "compiler/cases/json_quotes.h"
#include "compiler/source/limits.h"
#include "compiler/source/text.h"

namespace trampc {
namespace {

constexpr uint32_t kWidestIndent = 200;

// Copying a value recurses, and an object finds its keys by walking them.
void RefuseUnwieldy(std::string_view text, const CaseOrigin& origin) {
  JsonQuotes quotes;
  std::vector<size_t> keys = {0};  // Of each open bracket.
  for (size_t offset = 0; offset < text.size(); ++offset) {
    const char letter = text[offset];
    if (quotes.IsInside(letter)) continue;
    if (letter == '{' || letter == '[') keys.push_back(0);
    if ((letter == '}' || letter == ']') && keys.size() > 1) keys.pop_back();
    if (letter == ':') ++keys.back();
    if (keys.size() > limits::kCaseDepth + 1 || keys.back() > limits::kMembers) {
      throw InputError({"limit", origin.LocateByte(offset),
                        fmt::format("JSON may nest {} deep, and an object may have {} keys",
                                    limits::kCaseDepth, limits::kMembers)});
    }
  }
}

}  // namespace

Location CaseOrigin::LocateByte(size_t offset, uint32_t length) const {
  Location location = LocateOffset(file, text, std::min(offset, text.size()), length);
  if (location.line == 1) {
    location.column += indent;
    // All the cases of a file may share one line.
    location.source_line =
        indent <= kWidestIndent ? std::string(indent, ' ') + location.source_line : "";
  }
  location.line += line - 1;
  return location;
}

Location CaseOrigin::Locate(std::string_view path) const {
  if (text.empty()) return {file, line};
  // The parser keeps no positions, so this follows the keys through the text.
  size_t offset = 0;
  uint32_t length = 1;
  size_t repeats = 1;
  for (const std::string_view step : Split(path, '.')) {
    const std::string key = fmt::format("\"{}\"", step.substr(0, step.find('[')));
    for (; repeats > 0; --repeats) {
      const size_t found = text.find(key, offset + 1);
      if (found == std::string_view::npos) break;
      offset = found;
      length = key.size();
    }
    repeats =
        1 + (step.ends_with(']')
                 ? ParseUnsigned(Split(step.substr(0, step.size() - 1), '[').back()).value_or(0)
                 : 0);
  }
  return LocateByte(offset, length);
}

Json ParseJson(std::string_view text, const CaseOrigin& origin) {
  RefuseUnwieldy(text, origin);
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    const auto* syntax = dynamic_cast<const Json::parse_error*>(&error);
    const Location location = syntax != nullptr && !origin.text.empty()
                                  ? origin.LocateByte(syntax->byte - 1)
                                  : origin.Locate();
    std::string_view reason = error.what();
    if (const size_t dash = reason.find(" - "); dash != std::string_view::npos)
      reason.remove_prefix(dash + 3);
    reason = reason.substr(0, reason.find("; last read"));
    throw InputError(
        {"json", location, fmt::format("this is not JSON: {}", SliceCodePoints(reason, 0, 120))});
  }
}

}  // namespace trampc
