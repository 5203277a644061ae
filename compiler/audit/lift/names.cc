#include "compiler/audit/lift/names.h"

#include <fmt/format.h>
#include <utf8cpp/utf8.h>

#include <algorithm>

#include "compiler/audit/lift/trial.h"
#include "compiler/isa/instructions.h"
#include "compiler/source/text.h"

namespace trampc::audit {
namespace {

bool IsControl(unsigned char c) { return c < ' ' || c == 0x7f; }

}  // namespace

bool Names::IsBuiltIn(const std::string& name) const {
  // A spec may declare these, but then cannot use what they stood for.
  constexpr std::string_view kYielding =
      "byte word dword qword via dynamic lock rep entry other end result rflags";
  if (FindRegister(name) || isa::FindRow(name) != nullptr ||
      std::ranges::count(Split(kYielding, ' '), name) > 0)
    return true;
  return TryText(language_, fmt::format("input {0}: address\nblock main {{ call {0} }}", name))
      .error.has_value();
}

std::string Names::Take(std::string_view wanted) {
  constexpr size_t kLongest = 200;
  std::string stem(wanted.substr(0, kLongest));
  std::ranges::replace_if(
      stem, [](unsigned char c) { return c >= 0x80 || std::isalnum(c) == 0; }, '_');
  if (stem.empty() || std::isdigit(stem[0]) != 0) stem.insert(0, "_");
  if (IsBuiltIn(stem)) stem += '_';
  std::string name = stem;
  for (int number = 2; !taken_.insert(name).second; ++number)
    name = fmt::format("{}_{}", stem, number);
  return name;
}

std::string Names::TakeNumbered(const std::string& stem) {
  std::string name;
  do {
    name = fmt::format("{}_{}", stem, counts_[stem]++);
  } while (!taken_.insert(name).second);
  return name;
}

std::optional<std::string> WriteString(std::string_view text) {
  if (std::ranges::any_of(text, IsControl) || !utf8::is_valid(text.begin(), text.end()))
    return std::nullopt;
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += c;
  }
  return quoted + '"';
}

std::string WriteComment(std::string_view text) {
  std::string comment;
  for (const unsigned char c : text)
    comment += IsControl(c) || c >= 0x80 ? fmt::format("\\x{:02x}", c) : std::string(1, c);
  return comment;
}

}  // namespace trampc::audit
