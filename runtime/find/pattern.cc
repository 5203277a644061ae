#include "runtime/find/pattern.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <cctype>
#include <filesystem>

#include "compiler/abi/symbols.h"
#include "compiler/source/text.h"

namespace trampc::runtime {
namespace {

bool IsOfName(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

std::string WithoutBlanks(std::string_view text) {
  std::string rest(text);
  std::erase(rest, ' ');
  return rest;
}

// Where `operator` begins a C++ operator's name, or npos.
size_t StartOfOperator(std::string_view text) {
  constexpr std::string_view kWord = "operator";
  const size_t start = text.rfind(kWord);
  const size_t end = start + kWord.size();
  const bool is_word = start != text.npos && end < text.size() && !IsOfName(text[end]) &&
                       (start == 0 || text[start - 1] == ':');
  // Alone, `operator*` has always been a glob.
  return is_word && text != "operator*" ? start : text.npos;
}

}  // namespace

Pattern::Pattern(std::string_view given) {
  const std::string plain = WithoutDecorations(std::string(given));
  std::string_view text = plain;
  // A colon after a bracket belongs to a class such as [[:upper:]], and a pair to C++.
  const size_t colon = text.find_first_of(":[(<");
  if (colon != text.npos && text[colon] == ':' && !text.substr(colon).starts_with("::")) {
    file = text.substr(0, colon);
    text.remove_prefix(colon + 1);
    std::error_code absent;
    const std::string real =
        file.find('/') != file.npos ? std::filesystem::canonical(file, absent).string() : "";
    if (!real.empty()) file = real;
  }
  if (text.starts_with("::")) text.remove_prefix(2);
  if (const size_t at = text.find('@'); at != text.npos) {
    version_ = text.substr(text.rfind('@') + 1);
    text = text.substr(0, at);
  }
  const size_t of_operator = StartOfOperator(text);
  const size_t open =
      text.find('(', of_operator != text.npos ? of_operator + sizeof "operator" : 0);
  if (open != text.npos) parameters_ = WithoutBlanks(text.substr(open));
  if (parameters_.starts_with("(void)")) parameters_.erase(1, 4);
  function = text.substr(0, open);
  if (function.starts_with("0x") || function.starts_with("0X")) {
    if (const std::optional<uint64_t> address = ParseUnsigned("0x" + function.substr(2)))
      function = fmt::format("{:#x}", *address);
  }

  // The `*` of `Box<char*>` is no wildcard.
  const size_t wildcard = function.find_first_of("*?[\\");
  const size_t bracket = function.find('<');
  const bool is_in_brackets =
      bracket < wildcard && function.find_first_of("*?[\\", function.rfind('>')) == function.npos;
  literal_size_ = wildcard > of_operator || is_in_brackets ? function.size()
                                                           : std::min(wildcard, function.size());

  // The standard library's names have abbreviations.
  if (function.starts_with("std:")) return;
  std::string_view start =
      std::string_view(function).substr(0, std::min({literal_size_, bracket, of_operator}));
  while (!start.empty() && !IsOfName(start.back())) start.remove_suffix(1);
  size_t size = 0;
  while (size < start.size() && IsOfName(start[start.size() - size - 1])) ++size;
  mangled_part_ = start.substr(start.size() - size);
}

bool Pattern::Covers(const Module& module) const {
  return module.role == Module::Role::kProgram &&
         (file.empty() || std::ranges::any_of(module.AllNames(), [&](const std::string& name) {
            return fnmatch(file.c_str(), name.c_str(), FNM_PATHNAME) == 0;
          }));
}

bool Pattern::Fits(std::string_view name) const {
  return parameters_.empty() &&
         (is_glob() ? fnmatch(function.c_str(), name.data(), 0) == 0 : name == function);
}

bool Pattern::Means(std::string_view symbol) const {
  const std::string whole(WithoutRenaming(symbol));
  if (whole.find('.') != whole.npos) return false;
  if (Fits(whole)) return true;
  const CxxName name = SplitCxxName(whole);
  const auto is_named = [&](const std::string& it) {
    return is_glob() ? fnmatch(function.c_str(), it.c_str(), 0) == 0
                     : WithoutBlanks(it) == WithoutBlanks(function);
  };
  // Parameters with no `const` after them name both a const member and its twin.
  return !name.plain.empty() &&
         (is_named(name.plain) || is_named(name.in_instance) || is_named(name.templated)) &&
         WithoutBlanks(name.parameters).starts_with(parameters_);
}

}  // namespace trampc::runtime
