#include "compiler/report/term_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <iomanip>
#include <span>
#include <sstream>

#include "compiler/source/text.h"

namespace trampc {
namespace {

using syntax::Term;
using Kind = Term::Kind;

// From the loosest to the tightest, as in the grammar.
constexpr auto kOperators = std::to_array<std::string_view>(
    {"?", "where", "or", "and", "not", "== != < <= > >= in", "..", "<< >>", "+ -", "* / %"});
constexpr size_t kPrefix = kOperators.size();
constexpr size_t kPostfix = kPrefix + 1;

size_t Binding(const Term& term) {
  if (term.kind == Kind::kConditional) return 0;
  if (term.kind == Kind::kUnary && term.text != "not") return kPrefix;
  if (term.kind != Kind::kUnary && term.kind != Kind::kBinary) return kPostfix;
  return std::ranges::find_if(kOperators,
                              [&](std::string_view level) {
                                return std::ranges::count(Split(level, ' '), term.text) > 0;
                              }) -
         kOperators.begin();
}

std::string Operand(const Term& term, size_t binding) {
  return Binding(term) < binding ? "(" + TermText(term) + ")" : TermText(term);
}

std::string List(std::span<const Term> terms) {
  std::string text;
  for (const Term& term : terms) text += (text.empty() ? "" : ", ") + TermText(term);
  return text;
}

}  // namespace

std::string TermText(const Term& term) {
  const std::vector<Term>& parts = term.children;
  switch (term.kind) {
    case Kind::kNumber:
    case Kind::kReference: return term.text;
    case Kind::kText: return (std::ostringstream() << std::quoted(term.text)).str();
    case Kind::kField: return Operand(parts[0], kPostfix) + "." + term.text;
    case Kind::kImplicitField: return "." + term.text;
    case Kind::kIndex: return Operand(parts[0], kPostfix) + "[" + TermText(parts[1]) + "]";
    case Kind::kCall:
      return Operand(parts[0], kPostfix) + "(" + List(std::span(parts).subspan(1)) + ")";
    case Kind::kKeyed: return term.text + ": " + TermText(parts[0]);
    case Kind::kComprehension:
      return fmt::format("{} for {} in {}", TermText(parts[0]), term.text, TermText(parts[1]));
    case Kind::kUnary:
      return term.text + (term.text == "not" ? " " : "") + Operand(parts[0], Binding(term) + 1);
    case Kind::kBinary:
      return fmt::format("{0}{1}{2}{1}{3}", Operand(parts[0], Binding(term)),
                         term.text == ".." ? "" : " ", term.text,
                         Operand(parts[1], Binding(term) + 1));
    case Kind::kConditional:
      return fmt::format("{} ? {} : {}", ConditionText(parts[0]), TermText(parts[1]),
                         TermText(parts[2]));
    case Kind::kList: return "[" + List(parts) + "]";
  }
  return "";
}

std::string ConditionText(const Term& term) { return Operand(term, 1); }
std::string FactorText(const Term& term) { return Operand(term, kPostfix); }

}  // namespace trampc
