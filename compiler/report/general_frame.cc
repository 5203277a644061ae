#include "compiler/report/general_frame.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "compiler/report/slot_formula.h"
#include "compiler/report/table.h"
#include "compiler/report/term_text.h"
#include "compiler/source/text.h"

namespace trampc {
namespace {

// A longer one says less than the order of the rows.
constexpr size_t kLongestAddress = 24;

// The lets that a term names, and those that they name, each once.
void CollectLets(const resolve::Declarations& declarations, const syntax::Term& term,
                 std::vector<const resolve::Definition*>& lets) {
  for (const syntax::Term& child : term.children) CollectLets(declarations, child, lets);
  const resolve::Definition* let =
      term.kind == syntax::Term::Kind::kReference ? declarations.Find("let", term.text) : nullptr;
  if (let == nullptr || std::ranges::count(lets, let) > 0) return;
  lets.push_back(let);
  for (; let != nullptr; let = let->replaced.get()) {
    CollectLets(declarations, *let->value, lets);
    if (TermText(*let->value).find("super") == std::string::npos) break;
  }
}

std::string DescribeLet(const resolve::Definition& let) {
  std::vector<std::string> parameters;
  for (const syntax::Name& parameter : let.words) parameters.push_back(parameter.text);
  std::string text =
      let.name.text + (parameters.empty() ? "" : fmt::format("({})", fmt::join(parameters, ", ")));
  text += " = " + TermText(*let.value);
  for (const resolve::Definition* it = &let;
       it->replaced && TermText(*it->value).find("super") != std::string::npos;)
    text += ", where super = " + TermText(*(it = it->replaced.get())->value);
  return text;
}

std::string DescribePad(const syntax::Member& slot) {
  const syntax::Clause* to = resolve::FindClause(slot.clauses, "to");
  const syntax::Clause* plus = resolve::FindClause(slot.clauses, "plus");
  return fmt::format("pad to {}{}", to != nullptr ? TermText(to->value) : "16",
                     plus != nullptr ? " plus " + FactorText(plus->value) : "");
}

}  // namespace

std::string FormatGeneralFrameComment(const std::string& spec_name,
                                      const resolve::Declarations& declarations) {
  std::vector<TableRow> table = {{"slot", "bytes", "present", "address"}};
  std::vector<const resolve::Definition*> lets;
  const resolve::Definition no_frame;
  const resolve::Definition* frame = declarations.Find("frame");
  for (const syntax::Member& member : (frame != nullptr ? frame : &no_frame)->members) {
    if (member.kind == syntax::Member::Kind::kRule) {
      table.push_back({fmt::format("--- {} ---", member.name.text)});
      continue;
    }
    SlotFormula slot = FormulaOfSlot(declarations, member.name.text);
    std::erase_if(slot.addresses,
                  [](const std::string& it) { return it.size() > kLongestAddress; });
    table.push_back({member.name.text, member.value.text == "pad" ? DescribePad(member) : slot.size,
                     slot.condition.empty() ? "always" : "if " + slot.condition,
                     fmt::to_string(fmt::join(slot.addresses, ", "))});
    CollectLets(declarations, member.value, lets);
    for (const syntax::Clause& clause : member.clauses)
      CollectLets(declarations, clause.value, lets);
  }
  std::string text =
      fmt::format("The frame of {} in all configurations, from the highest address down\n\n{}",
                  spec_name, FormatTable(table, "llll"));
  if (!lets.empty()) text += "\n";
  for (const resolve::Definition* let : lets) text += DescribeLet(*let) + "\n";
  text.pop_back();
  std::string comment = "/*\n";
  for (const std::string_view line : SplitLines(text))
    comment.append(line.empty() ? " *" : " * ").append(EscapeComment(line)).append("\n");
  return comment + " */\n";
}

}  // namespace trampc
