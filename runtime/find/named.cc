#include "runtime/find/named.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <tuple>

#include "compiler/source/text.h"
#include "runtime/survey/survey.h"

namespace trampc::runtime {
namespace {

bool HasAny(std::string_view name, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](auto part) { return name.find(part) != name.npos; });
}

bool IsFunction(std::string_view name) {
  return !IsNameOfPart(name) && !HasAny(name, {".localalias", ".resolver"});
}

ElfFunction Unnamed(Module& module, uint64_t address) {
  return {.name = *module.made_names.insert(fmt::format("{:#x}", address)).first,
          .address = address};
}

void AddUnnamed(const Pattern& pattern, Module& module, std::vector<ElfFunction>& found) {
  if (const std::optional<uint64_t> address = ParseUnsigned(pattern.function)) {
    if (const auto function = FunctionStartingAt(module, *address)) found.push_back(*function);
    return;
  }
  for (const Routine& routine : SurveyOf(module).routines) {
    if (routine.is_named || routine.kind != Routine::Kind::kFunction) continue;
    const ElfFunction function = Unnamed(module, routine.code.start);
    if (pattern.Fits(function.name)) found.push_back(function);
  }
}

}  // namespace

std::vector<ElfFunction> FunctionsNamed(const Pattern& pattern, Module& module) {
  std::vector<ElfFunction> found;
  ForEachNamed(module.Functions(), pattern, [&](const ElfFunction& function) {
    if (IsFunction(function.name)) found.push_back(function);
  });
  if (pattern.MayMeanUnnamed() && (pattern.is_glob() || module.is_main || !pattern.file.empty()))
    AddUnnamed(pattern, module, found);
  std::ranges::stable_sort(found, {}, [](const ElfFunction& it) {
    return std::tuple(it.address, !it.is_exported, it.name.find_first_not_of('_'), it.name.size());
  });
  return found;
}

std::optional<ElfFunction> FunctionStartingAt(Module& module, uint64_t address_in_file) {
  module.Functions();
  if (const ElfFunction* function = module.file->FunctionAt(address_in_file)) return *function;
  const Routine* routine = SurveyOf(module).RoutineAround(address_in_file);
  if (routine == nullptr || routine->code.start != address_in_file) return std::nullopt;
  return Unnamed(module, address_in_file);
}

bool IsCopy(std::string_view symbol) { return HasAny(symbol, {".constprop", ".isra", ".part"}); }

std::vector<const ElfFunction*> FindCopies(const Pattern& pattern, Module& module) {
  std::vector<const ElfFunction*> copies;
  pattern.ForEachCandidate(module.Functions(), [&](const ElfFunction& function) {
    const size_t dot = function.name.find('.');
    if (dot != function.name.npos && IsCopy(function.name) && IsFunction(function.name) &&
        !pattern.Fits(function.name) && pattern.Means(function.name.substr(0, dot)))
      copies.push_back(&function);
  });
  return copies;
}

bool IsStartUpCode(std::string_view symbol) {
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"_start", "_init", "_fini", "frame_dummy", "register_tm_clones", "deregister_tm_clones",
       "__do_global_dtors_aux", "_dl_relocate_static_pie", "__libc_csu_init", "__libc_csu_fini",
       "atexit", "at_quick_exit", "pthread_atfork", "__pthread_atfork", "__stack_chk_fail_local",
       "__clang_call_terminate"});
  return std::ranges::count(kNames, symbol) != 0;
}

}  // namespace trampc::runtime
