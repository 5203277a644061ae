#include "backend_x86/routine.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "compiler/source/text.h"

namespace trampc {
namespace {

// What assemblers, linkers and their option files all take for one name. An address that the case
// left open is named by its path, which may have brackets.
std::string Checked(std::string symbol, std::string_view punctuation) {
  const auto is_letter = [](unsigned char c) {
    return std::isalpha(c) != 0 || c == '_' || c >= 0x80;
  };
  const auto may_follow = [&](unsigned char c) {
    return is_letter(c) || std::isdigit(c) != 0 || punctuation.find(c) != std::string_view::npos;
  };
  if (symbol.empty() || !is_letter(symbol[0]) || !std::ranges::all_of(symbol, may_follow)) {
    throw InputError({"symbol", {}, fmt::format("`{}` cannot be a symbol's name", Clip(symbol))});
  }
  return symbol;
}

}  // namespace

std::vector<Routine::Target> TargetsOf(const Instance& instance, const Code& code) {
  std::vector<Routine::Target> targets;
  targets.reserve(code.relocations.size());
  for (const Relocation& relocation : code.relocations) {
    const Instruction& instruction =
        instance.code[std::ranges::upper_bound(code.offsets, relocation.offset) -
                      code.offsets.begin() - 1];
    targets.push_back({relocation.symbol != 0 ? instance.input->SymbolName(relocation.symbol) : "",
                       instruction.action.is_branch() || instruction.action.form == Form::kVia ||
                           instance.SourceOf(instruction).is_offer()});
  }
  return targets;
}

Routine MakeRoutine(std::string symbol, const Instance& instance, const Code& code) {
  Unwind unwind = DeriveUnwind(instance, code);
  Routine routine{.symbol = Checked(std::move(symbol), ".$"),
                  .code = code,
                  .targets = TargetsOf(instance, code),
                  .unwind = std::move(unwind.changes),
                  .cet_features = unwind.keeps_return_address ? kShadowStack : 0};
  for (const Routine::Target& target : routine.targets) {
    if (!target.symbol.empty()) Checked(target.symbol, ".$[]");
  }
  for (size_t i = 0; i < instance.code.size(); ++i) {
    const Instruction& instruction = instance.code[i];
    if (code.offsets[i] == code.entry && instruction.action == Action::Of("endbr64"))
      routine.cet_features |= kIndirectBranchTracking;
    if (instruction.action.is(DirectiveKind::kAlign)) {
      routine.alignment =
          std::max(routine.alignment, std::bit_ceil(static_cast<uint32_t>(instruction.a.number)));
    }
  }
  return routine;
}

uint32_t CommonCetFeatures(std::span<const Routine> routines) {
  uint32_t features = kIndirectBranchTracking | kShadowStack;
  for (const Routine& routine : routines) features &= routine.cet_features;
  return features;
}

}  // namespace trampc
