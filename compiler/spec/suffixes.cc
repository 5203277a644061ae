#include "compiler/spec/suffixes.h"

#include <fmt/format.h>

#include <algorithm>

namespace trampc {
namespace {

using isa::Operation;
using isa::Row;

bool HasList(const Row& row, const auto& matches) {
  return std::ranges::any_of(OperandListsOf(isa::IdOf(row)), matches);
}

bool HasPattern(const Row& row, const auto& matches) {
  return HasList(
      row, [&](const OperandList& list) { return std::ranges::any_of(list.patterns, matches); });
}

bool IsJump(const Row& row) {
  return row.operation == Operation::kJump || row.operation == Operation::kJumpIf;
}

bool IsPlainMove(const Row& row) { return row.operation == Operation::kMove; }
bool IsReturn(const Row& row) { return row.operation == Operation::kReturn; }
bool HasEvexForm(const Row& row) { return row.has(isa::kHighVectors); }

bool ReachesSymbols(const Row& row) {
  return IsPlainMove(row) || row.operation == Operation::kCall || row.operation == Operation::kJump;
}

bool TakesMemory(const Row& row) {
  return HasPattern(row, [](const OperandPattern& pattern) {
    return (pattern.classes & operand_class::kAnyMemory) != 0;
  });
}

bool TakesWideNumber(const Row& row) {
  return HasPattern(row, [](const OperandPattern& pattern) {
    return pattern.classes == operand_class::kNumber && (pattern.width == 0 || pattern.width == 8);
  });
}

// Between two registers it can use the opcode that loads, or the one that stores.
bool HasDirections(const Row& row) {
  using namespace operand_class;
  const auto takes = [&](OperandClasses a, OperandClasses b, OperandClasses c = 0) {
    return HasList(row, [&](const OperandList& list) { return list.Takes({a, b, c}); });
  };
  const auto has_both = [&](OperandClasses reg) {
    return takes(reg, kMemory) && takes(kMemory, reg) && (takes(reg, reg) || takes(reg, reg, reg));
  };
  return row.operation != Operation::kExchange && (has_both(kGeneral) || has_both(kVector));
}

constexpr auto kSuffixes = std::to_array<Suffix>({
    {"short", Form::kShort, "a jump to a label in 2 bytes; an error if that does not reach",
     IsJump},
    {"near", Form::kNear, "a jump to a label with a 32-bit distance", IsJump},
    {"disp32", Form::kDisp32, "a 32-bit displacement", TakesMemory},
    {"disp64", Form::kDisp64,
     "al, ax, eax or rax to or from a 64-bit address with no register (`a0` to `a3`)", IsPlainMove},
    {"imm32", Form::kImm32,
     "a 32-bit immediate; `mov` to a register extends it with zeros unless it is negative",
     TakesWideNumber},
    {"simm32", Form::kSignedImm32, "a 32-bit immediate that is extended by its sign (`48 c7`)",
     IsPlainMove},
    {"imm64", Form::kImm64, "a 64-bit immediate", IsPlainMove},
    {"load", Form::kLoad, "between registers, the opcode that could load from memory",
     HasDirections},
    {"store", Form::kStore, "between registers, the opcode that could store to memory",
     HasDirections},
    {"evex", Form::kEvex, "the EVEX encoding, even where VEX would do", HasEvexForm},
    {"got", Form::kGot,
     "reaches a symbol through the global offset table; plain if the address is known",
     ReachesSymbols},
    {"via", Form::kVia, "`ret.via THUNK` jumps to code that returns", IsReturn},
});

}  // namespace

std::span<const Suffix> Suffixes() { return kSuffixes; }

const Suffix* FindSuffix(const Row& row, std::string_view name) {
  const auto* found = std::ranges::find(kSuffixes, name, &Suffix::name);
  return found != kSuffixes.end() && found->is_for(row) ? found : nullptr;
}

std::string MnemonicOf(const Action& action) {
  if (action.form == Form::kShortest) return std::string(action.row().name());
  return fmt::format("{}.{}", action.row().name(),
                     std::ranges::find(kSuffixes, action.form, &Suffix::form)->name);
}

}  // namespace trampc
