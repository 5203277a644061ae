#include "compiler/abi/symbols.h"

#include <cxxabi.h>

#include <cctype>
#include <cstdlib>
#include <memory>

namespace trampc {
namespace {

void EraseAll(std::string& text, std::string_view start, std::string_view end) {
  for (size_t at = 0; (at = text.find(start, at)) != text.npos;) {
    const size_t stop = text.find(end, at + start.size());
    if (stop == text.npos) return;
    text.erase(at, stop + end.size() - at);
  }
}

// A symbol is its name and then its types, and with no types it is a variable's. So the name is the
// shortest start of it that demangles, and that no template arguments follow. That leaves out a
// template's result, whose text may hold any brackets.
std::string DemangleNameAlone(std::string_view symbol) {
  const bool ends_in_e = symbol.starts_with("_ZN") || symbol.starts_with("_ZZN");
  for (size_t size = sizeof "_Z"; size < symbol.size(); ++size) {
    if ((ends_in_e && symbol[size - 1] != 'E') || symbol[size] == 'I' || symbol[size] == 'B')
      continue;
    std::string name = Demangle(symbol.substr(0, size));
    if (name == symbol.substr(0, size)) continue;
    for (const std::string_view qualifier : {" &&", " &", " volatile", " const"}) {
      if (name.ends_with(qualifier)) name.resize(name.size() - qualifier.size());
    }
    return name;
  }
  return "";
}

// The parameters at the start of `text`, and the qualifiers that follow them.
std::string ParametersAt(std::string_view text) {
  size_t end = 0;
  for (int depth = 0; end < text.size() && (end == 0 || depth > 0); ++end)
    depth += (text[end] == '(') - (text[end] == ')');
  return std::string(text.substr(0, text.find(')', end)));
}

bool StartsOperator(std::string_view text, size_t at) {
  constexpr std::string_view kWord = "operator";
  const auto is_letter = [&](size_t i) {
    return i < text.size() &&
           (std::isalnum(static_cast<unsigned char>(text[i])) != 0 || text[i] == '_');
  };
  return text.substr(at).starts_with(kWord) && !is_letter(at - 1) && !is_letter(at + kWord.size());
}

}  // namespace

std::string_view WithoutRenaming(std::string_view symbol) {
  // As clang before 19 calls a function with target_clones.
  if (symbol.ends_with(".ifunc")) symbol.remove_suffix(sizeof "ifunc");
  for (const std::string_view suffix : {".llvm.", ".lto_priv.", ".__uniq."}) {
    const size_t at = symbol.rfind(suffix);
    if (at != symbol.npos &&
        symbol.find_first_not_of("0123456789", at + suffix.size()) == symbol.npos)
      symbol = symbol.substr(0, at);
  }
  return symbol;
}

std::string Demangle(std::string_view symbol) {
  std::string text(symbol);
  if (!symbol.starts_with("_Z")) return text;
  const std::unique_ptr<char, void (*)(void*)> demangled(
      abi::__cxa_demangle(text.c_str(), nullptr, nullptr, nullptr), std::free);
  return demangled ? demangled.get() : text;
}

std::string WithoutDecorations(std::string name) {
  EraseAll(name, "(anonymous namespace)", "::");
  EraseAll(name, "[abi:", "]");
  for (const char* inner : {"__cxx11::", "__1::", "_V2::"}) EraseAll(name, inner, "");
  return name;
}

CxxName SplitCxxName(std::string_view symbol) {
  if (!symbol.starts_with("_Z") || symbol.starts_with("_ZT") || symbol.starts_with("_ZG"))
    return {};
  const std::string whole = WithoutDecorations(Demangle(symbol));
  CxxName name{.templated = WithoutDecorations(DemangleNameAlone(symbol))};
  const std::string& text = name.templated;
  const size_t start = text.empty() ? whole.npos : whole.rfind(text + "(");
  if (start == whole.npos) return {};
  name.parameters = ParametersAt(std::string_view(whole).substr(start + text.size()));
  int angles = 0;
  int parentheses = 0;
  size_t own_arguments = text.size();
  for (size_t at = 0; at < text.size(); ++at) {
    if (angles + parentheses == 0 && StartsOperator(text, at)) {
      // Its brackets and blanks are part of its name, and only a template's arguments may follow.
      const size_t blank = text.find(" <", at);
      own_arguments = blank != text.npos    ? blank
                      : text.ends_with('>') ? text.find('<', at + sizeof "operator")
                                            : text.npos;
      name.plain += text.substr(at, own_arguments - at);
      break;
    }
    const char letter = text[at];
    parentheses += letter == '(';
    angles += letter == '<' && parentheses == 0;
    if (angles + parentheses == 0) name.plain += letter;
    if (angles + parentheses == 0) own_arguments = at + 1;
    angles -= letter == '>' && parentheses == 0;
    parentheses -= letter == ')';
  }
  name.in_instance = text.substr(0, own_arguments);
  return name;
}

// `_ZThn8_N1C5scaleEl` has one offset, `_ZTv0_n24_` two, and `_ZTc` two of either kind.
std::string TargetOfThunk(std::string_view symbol) {
  if (!symbol.starts_with("_ZT")) return "";
  const bool is_covariant = symbol.starts_with("_ZTc");
  symbol.remove_prefix(is_covariant ? 4 : 3);
  for (int offsets = is_covariant ? 2 : 1; offsets > 0; --offsets) {
    if (!symbol.starts_with('h') && !symbol.starts_with('v')) return "";
    for (int numbers = symbol.starts_with('v') ? 2 : 1; numbers > 0; --numbers)
      symbol.remove_prefix(symbol.find('_') + 1);
  }
  return "_Z" + std::string(symbol);
}

}  // namespace trampc
