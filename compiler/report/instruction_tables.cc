#include "compiler/report/instruction_tables.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <vector>

#include "compiler/isa/registers.h"
#include "compiler/source/text.h"
#include "compiler/spec/suffixes.h"

namespace trampc {
namespace {

using Words = std::vector<std::string>;

std::string AsCode(const auto& words, std::string_view separator = " ") {
  if (words.empty()) return "";
  return fmt::format("`{}`", fmt::join(words, fmt::format("`{}`", separator)));
}

std::string DescribeFlags(const isa::Row& row) {
  Words parts;
  for (const auto& [verb, flags] : {std::pair("reads", row.flags.reads),
                                    {"writes", row.flags.writes},
                                    {"spoils", row.flags.spoils}}) {
    std::string letters;
    for (const isa::NamedFlag& named : isa::kFlagNames) {
      if ((flags & named.flag) != 0) letters += named.letter;
    }
    if (flags != 0)
      parts.push_back(fmt::format("{} {}", verb, flags == isa::kAllFlags ? "all" : letters));
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

Words SuffixesOf(const isa::Row& row) {
  Words names;
  for (const Suffix& suffix : Suffixes()) {
    if (suffix.is_for(row)) names.push_back(fmt::format(".{}", suffix.name));
  }
  return names;
}

std::string DescribeTraits(const isa::Row& row) {
  constexpr auto kTraits = std::to_array<std::pair<isa::Trait, std::string_view>>({
      {isa::kLockable, "takes lock"},
      {isa::kRepeatable, "takes rep"},
      {isa::kAligned, "needs aligned memory"},
      {isa::kClearsUpper, "clears the rest of the register"},
      {isa::kHighVectors, "takes vector registers to 31"},
      {isa::kPrivileged, "only in the kernel"},
  });
  Words parts;
  for (const auto& [trait, text] : kTraits) {
    if (row.has(trait)) parts.emplace_back(text);
  }
  return fmt::to_string(fmt::join(parts, "; "));
}

std::string OperandsCell(const isa::Row& row) {
  Words lists = DescribeOperandLists(row);
  for (std::string& list : lists) list = list.empty() ? "none" : "`" + list + "`";
  return fmt::to_string(fmt::join(lists, " or "));
}

// Neighbours that differ only in name share a line.
std::string FormatRows() {
  std::vector<std::pair<Words, std::string>> lines;
  for (const isa::Row& row : isa::Rows()) {
    const std::string cells =
        fmt::format("{} | {} | {} | {} | {}", OperandsCell(row), DescribeWidths(row),
                    DescribeFlags(row), AsCode(SuffixesOf(row)), DescribeTraits(row));
    auto line = std::ranges::find(lines, cells, &decltype(lines)::value_type::second);
    const bool is_conditional = row.condition.reads() != 0;
    if (line == lines.end() || (!is_conditional && line + 1 != lines.end()))
      line = lines.insert(lines.end(), {{}, cells});
    line->first.push_back(AsCode(Split(row.names, ' '), "/"));
  }
  std::string text =
      "| Names | Operands | Bits | Flags | Suffixes | Notes |\n|---|---|---|---|---|---|\n";
  for (const auto& [names, cells] : lines)
    text += fmt::format("| {} | {} |\n", fmt::join(names, " "), cells);
  return text;
}

std::string FormatRegisters() {
  std::vector<std::pair<std::string, Words>> groups;
  for (const SizedRegister reg : NamedRegisters()) {
    const std::string kind = IsGeneral(reg.id)  ? fmt::format("`reg{}`", 8 * reg.width)
                             : IsVector(reg.id) ? fmt::format("`vec{}`", 8 * reg.width)
                             : IsMask(reg.id)   ? "`mask`"
                             : IsX87(reg.id)    ? "`st`"
                                                : "only in an address";
    if (groups.empty() || groups.back().first != kind) groups.emplace_back(kind, Words());
    groups.back().second.push_back(RegisterName(reg));
  }
  std::string text = "| Kind | Names |\n|---|---|\n";
  for (const auto& [kind, names] : groups) {
    const bool is_numbered = names.front().ends_with('0');
    text += fmt::format(
        "| {} | {} |\n", kind,
        is_numbered ? AsCode(Words{names.front(), names.back()}, " to ") : AsCode(names));
  }
  return text;
}

std::string FormatSuffixes() {
  std::string text = "| Suffix | Asks for |\n|---|---|\n";
  for (const Suffix& suffix : Suffixes())
    text += fmt::format("| `.{}` | {} |\n", suffix.name, suffix.meaning);
  return text;
}

}  // namespace

std::string DescribeInstruction(const isa::Row& row) {
  Words lines;
  for (const std::string& list : DescribeOperandLists(row))
    lines.emplace_back(Trim(fmt::format("{} {}", row.name(), list)));
  const auto add = [&](std::string_view label, const std::string& text) {
    if (!text.empty()) lines.push_back(fmt::format("# {}{}", label, text));
  };
  add("bits: ", DescribeWidths(row));
  add("flags: ", DescribeFlags(row));
  add("suffixes: ", fmt::to_string(fmt::join(SuffixesOf(row), " ")));
  add("", DescribeTraits(row));
  return fmt::to_string(fmt::join(lines, "\n"));
}

std::string FormatInstructionTables() {
  return fmt::format("## Registers\n\n{}\n## Suffixes\n\n{}\n## The table\n\n{}", FormatRegisters(),
                     FormatSuffixes(), FormatRows());
}

}  // namespace trampc
