#include "tests/prove/mistakes.h"

#include <algorithm>
#include <utility>

namespace trampc::testing {
namespace {

bool ChangeMarked(Dice& dice, Line& line) {
  std::vector<size_t> marks;
  for (size_t i = 0; i < line.text.size(); ++i) {
    if (line.text[i] == '~' || line.text[i] == '^') marks.push_back(i);
  }
  if (marks.empty()) return false;
  const size_t at = dice.Pick(marks);
  // The last makes the expression itself a fault.
  const std::string amount =
      dice.Word({"1", "1", "1", "-1", "-1", "8", "-8", "4", "16", "256", "0x7fffffff", "1 / 0"});
  line.text.replace(at, 1,
                    line.text[at] == '~' ? Fill(" + ($ ? $ : 0)", {line.rare, amount})
                                         : Fill(dice.Word({" and not $", " or $"}), {line.rare}));
  return true;
}

std::string WithOtherWord(Dice& dice, std::string text) {
  static constexpr std::pair<const char*, const char*> kSwaps[] = {
      {"rax", "rcx"},        {"rdi", "rsi"},      {"r11", "rbx"},      {"rbp", "rsp"},
      {"je ", "jne "},       {"jne ", "jg "},     {"jb ", "jl "},      {"add", "sub"},
      {"call", "jmp"},       {"test", "cmp"},     {"mov ", "xchg "},   {"mov ", "add "},
      {"rax", "eax"},        {"ret", "kept"},     {"args", "area"},    {"target", "plain"},
      {"high", "low"},       {"r10", "r9"},       {"-16", "-8"},       {"lea", "mov"},
      {"h.exit", "h.enter"}, {"first", "second"}, {"plain", "target"}, {"handler", "handler + 1"}};
  for (int tries = 0; tries < 40; ++tries) {
    const auto [from, to] = dice.Pick(kSwaps);
    if (const size_t at = text.find(from); at != std::string::npos)
      return text.replace(at, std::string_view(from).size(), to);
  }
  return text;
}

std::string Blunder(Dice& dice) {
  return dice.Word({"mov rbx, 1",
                    "push rax",
                    "pop rcx",
                    "call plain",
                    "call target",
                    "ret",
                    "mov link[1], 0",
                    "mov byte(ret[0]), 1",
                    "mov dword(args[0]), 0",
                    "std",
                    "mov mem[rsp - 24], 0",
                    "mov mem[rbp + 16], 0",
                    "xor eax, eax",
                    "vzeroupper",
                    "mov fs[-16], 0",
                    "bytes \"4831db\"",
                    "bytes \"90\", rax",
                    "mov rcx, kept[1]",
                    "mov mem[rdi], 0",
                    "add rsp, 8",
                    "movaps xmm0, area[1]",
                    "mov meta, 0",
                    "fld area[0]",
                    "leave; ret",
                    "leave; jmp target",
                    "mov mem[rbp - 72], rax",
                    "mov rbp, rsp",
                    "mov mem[plain], rbp",
                    "entry",
                    "ud2"});
}

}  // namespace

void EditGently(Dice& dice, RandomSpec& spec) {
  const auto line = [&](std::string_view start) -> Line& {
    return *std::ranges::find_if(spec.lines,
                                 [&](const Line& it) { return it.text.starts_with(start); });
  };
  const std::string rare = line("link").rare;
  switch (dice.Below(7)) {
    case 0: line("gap").text.insert(0, Fill("added: u64[3] if $; ", {rare})); return;
    case 1: line("area").text += Fill("; added: u64 if $", {rare}); return;
    case 2: line("struct").text += Fill("; require added: not $ else E2BIG \"no\"", {rare}); return;
    case 3: line("struct").text += Fill("; assume added: not $ \"so it is\"", {rare}); return;
    case 4:
      line("struct").text += "; input added: bool = false";
      line("mov ret, 0").text += "; if added { call plain }";
      return;
    default: break;
  }
  for (;;) {
    Line& chosen = dice.Pick(spec.lines);
    if (chosen.stray.empty()) continue;
    chosen.text = dice.OneIn(2) ? Fill("if $ { nop 2 }; $", {chosen.rare, chosen.text})
                                : Fill("if $1 { $2 } else { $2 }", {chosen.rare, chosen.text});
    return;
  }
}

void PlantMistake(Dice& dice, RandomSpec& spec) {
  const bool changes_marked = dice.OneIn(3);
  for (;;) {
    const size_t at = dice.Below(spec.lines.size() - 1);
    Line& line = spec.lines[at];
    if (changes_marked && ChangeMarked(dice, line)) return;
    if (changes_marked || line.stray.empty()) continue;
    Line& next = spec.lines[at + 1];
    std::string instead;
    switch (dice.Below(8)) {
      case 0:
      case 1: break;
      case 2: instead = Fill("$; $", {line.stray, line.text}); break;
      case 3: instead = Fill("$1; $1", {line.text}); break;
      case 4:
        if (next.stray.empty()) continue;
        instead = Fill("$; $", {next.text, line.text});
        line.text += "; " + std::exchange(next, {}).text;
        break;
      case 5: instead = Fill("$; $", {Blunder(dice), line.text}); break;
      default: instead = WithOtherWord(dice, line.text); break;
    }
    line.text = Fill("if $ { $ } else { $ }", {line.rare, instead, line.text});
    return;
  }
}

}  // namespace trampc::testing
