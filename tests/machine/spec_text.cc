// Trampoline -> the text of a spec.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "tests/isa/zydis_encoder.h"
#include "tests/machine/trampoline.h"

namespace trampc::testing {
namespace {

std::string AddressText(const isa::Operand& memory) {
  std::string text = RegisterName(memory.reg);
  if (memory.index != kNoRegister) {
    text += fmt::format(" + {} * {}", RegisterName(memory.index), memory.scale);
  }
  if (memory.number != 0) {
    text += fmt::format(" {} {}", memory.number < 0 ? '-' : '+', std::abs(memory.number));
  }
  return fmt::format("mem[{}]", text);
}

std::string MemoryText(const isa::Operand& memory, const std::optional<NamedFrame>& frame) {
  std::string text = AddressText(memory);
  if (frame && memory.reg == kRbp && memory.index == kNoRegister && memory.number % 8 == 0) {
    const int64_t word = memory.number / 8 + frame->pushed_words + frame->area_words;
    if (word >= 0 && word < frame->area_words) text = fmt::format("area[{}]", word);
  }
  switch (memory.width) {
    case 1: return fmt::format("byte({})", text);
    case 2: return fmt::format("word({})", text);
    case 4: return fmt::format("dword({})", text);
    case 8: return fmt::format("qword({})", text);
    default: return text;
  }
}

std::string LineText(const Line& line, const std::optional<NamedFrame>& frame) {
  if (line.is_label()) return line.name + ":";
  const Sample& sample = line.sample;
  std::vector<std::string> operands;
  for (const isa::Operand& operand : sample.operands) {
    if (operand.is_register()) {
      operands.push_back(
          RegisterName({operand.reg, static_cast<uint8_t>(operand.width), operand.is_high}));
    } else if (operand.is_memory()) {
      operands.push_back(MemoryText(operand, line.names_slot ? frame : std::nullopt));
    } else if (!line.name.empty()) {
      operands.push_back(line.name);
    } else {
      operands.push_back(operand.number == INT64_MIN ? "0x8000000000000000"
                                                     : std::to_string(operand.number));
    }
  }
  const std::string text =
      fmt::format("{}{}{}{}{}", sample.is_locked ? "lock " : "", sample.repeats ? "rep " : "",
                  sample.row->name(), operands.empty() ? "" : " ", fmt::join(operands, ", "));
  if (!line.is_written_as_bytes || !line.name.empty()) return "  " + text;
  return fmt::format("  bytes \"{}\"  # {}", ToHex(EncodeByZydis(sample)), text);
}

std::string ValueText(const Promise& promise, const Function& function) {
  if (promise.kind == Promise::Kind::kNumber) return std::to_string(promise.number);
  if (promise.kind == Promise::Kind::kResult) return "result";
  return fmt::format("function.words[{}]", function.arguments[promise.number].word);
}

std::string HookText(const Trampoline& trampoline, size_t index) {
  const Hook& hook = trampoline.hooks[index];
  std::string rows;
  std::string claims;
  for (const Promise& promise : hook.promises) {
    const std::string value = ValueText(promise, trampoline.function);
    if (promise.reg != kNoRegister) {
      claims += fmt::format("  {} holds {}\n", RegisterName(promise.reg), value);
    } else {
      rows += fmt::format("  row{0}: [{0}] holds {1}\n", promise.view_word, value);
    }
  }
  std::string text = fmt::format("input {}: code(routine{})\n", HookName(index), index);
  if (!rows.empty()) {
    text += fmt::format("view ctx{} at area {{\n{}}}\n", index, rows);
    claims += fmt::format("  rdi holds ctx{}\n", index);
  }
  switch (hook.effect) {
    case Hook::Effect::kNone: break;
    case Hook::Effect::kGatesNext: claims += "  gates " + HookName(index + 1) + "\n"; break;
    case Hook::Effect::kOwesNext: claims += "  owes " + HookName(index + 1) + "\n"; break;
    case Hook::Effect::kVerdict: claims += "  returns verdict\n"; break;
  }
  return fmt::format("{}extern routine{} {{\n{}}}\n", text, index, claims);
}

}  // namespace

std::string SpecText(const Trampoline& trampoline) {
  std::string text =
      fmt::format("# --signature '{}'\ninput function: signature\ninput {}: code(original)\n",
                  trampoline.function.prototype, kBodyName);
  if (trampoline.knows_addresses) text += "input image: address\nencoding { origin: image }\n";
  text += fmt::format("caller {{ patch_site: {}{}{} }}\n", trampoline.patch_site,
                      trampoline.has_red_zone ? "; red_zone: 128" : "",
                      trampoline.passes_r10 ? "; passes: [r10]" : "");
  if (const std::optional<NamedFrame>& frame = trampoline.frame) {
    text += fmt::format("frame {{\n  --- rbp ---\n  pushed: u64[{}]\n  area: u64[{}]\n}}\n",
                        frame->pushed_words, frame->area_words);
  }
  for (size_t i = 0; i < trampoline.hooks.size(); ++i) text += HookText(trampoline, i);
  text += "block main {\n";
  for (const Line& line : trampoline.lines) text += LineText(line, trampoline.frame) + "\n";
  return text + "}\n";
}

}  // namespace trampc::testing
