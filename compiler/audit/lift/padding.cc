#include "compiler/audit/lift/padding.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "backend_x86/disassemble.h"
#include "compiler/audit/lift/trial.h"
#include "compiler/isa/decode.h"

namespace trampc::audit {
namespace {

// They end at the first length that takes two instructions.
std::vector<std::string> DefaultForms(const Language& language) {
  std::vector<std::string> forms;
  while (true) {
    const Trial trial = TryText(language, fmt::format("block main {{ nop {} }}", forms.size() + 1));
    if (isa::Decode(trial.code.bytes).length != forms.size() + 1) return forms;
    forms.push_back(Hex(trial.code.bytes));
  }
}

}  // namespace

Padding::Padding(const Language& language, const MachineCode& code, const Outline& outline)
    : code_(code), forms_(DefaultForms(language)) {
  std::map<size_t, std::map<std::string, size_t>> counts;
  for (const Piece& piece : outline.pieces) {
    if (piece.is_instruction && piece.references.empty() &&
        isa::Decode(piece.In(code)).row == isa::FindRow("nop"))
      ++counts[piece.length][Hex(piece.In(code))];
  }
  for (const auto& [length, forms] : counts) {
    const std::string& commonest =
        std::ranges::max_element(forms, {}, [](const auto& form) { return form.second; })->first;
    is_default_ &= length <= forms_.size() && forms_[length - 1] == commonest;
    // The list has no gaps. One more operand-size prefix makes a form one byte longer.
    while (forms_.size() < length) forms_.push_back("66" + forms_.back());
    forms_[length - 1] = commonest;
  }
}

bool Padding::Emits(const Piece& piece) const {
  return piece.is_instruction && piece.references.empty() && piece.length <= forms_.size() &&
         forms_[piece.length - 1] == Hex(piece.In(code_));
}

std::string Padding::Setting() const {
  if (is_default_) return "";
  return fmt::format("nops: [\n\"{}\"\n]\n", fmt::join(forms_, "\",\n\""));
}

}  // namespace trampc::audit
