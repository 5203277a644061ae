#include "runtime/find/absence.h"

#include <fmt/format.h>

#include <algorithm>

#include "compiler/abi/symbols.h"
#include "compiler/source/text.h"
#include "runtime/find/warnings.h"

namespace trampc::runtime {

std::string ExplainAbsence(const Pattern& pattern, std::span<Module* const> modules) {
  constexpr size_t kLongestList = 400;
  if (std::ranges::none_of(modules, [&](const Module* it) { return pattern.Covers(*it); })) {
    const auto longer = std::ranges::find_if(modules, [&](const Module* it) {
      return it->role == Module::Role::kProgram && it->name.starts_with(pattern.file);
    });
    return fmt::format("no loaded file matches `{}`{}", Clip(pattern.file),
                       longer != modules.end() ? "; did you mean `" + (*longer)->name + "`?" : "");
  }
  const std::string where = pattern.file.empty() ? "" : fmt::format(" in {}", pattern.file);
  std::string message = fmt::format("no function{} matches `{}`", where, Clip(pattern.function));
  std::vector<std::string> names;
  std::string overloads;
  const auto add = [&](std::string_view symbol) {
    const CxxName name = pattern.function.starts_with("_Z") ? CxxName() : SplitCxxName(symbol);
    names.emplace_back(name.plain.empty() ? symbol : name.plain);
    if (name.plain == pattern.function && overloads.size() < kLongestList)
      overloads.append(overloads.empty() ? "" : ", ").append(QuoteSymbol(symbol));
  };
  std::string stripped;
  for (Module* module : modules) {
    if (!pattern.Covers(*module) || module->file == nullptr ||
        (module->IsOfSystem() && pattern.file.empty()))
      continue;
    for (const ElfFunction& function : module->Functions()) add(function.name);
    if (stripped.empty() && module->file->IsStripped() &&
        (module->is_main || !pattern.file.empty()))
      stripped = module->name;
    for (const ElfImport& import : module->file->Imports()) add(import.name);
  }
  const std::string last = "::" + pattern.function.substr(pattern.function.rfind(':') + 1);
  const auto in_other_scope =
      std::ranges::find_if(names, [&](const std::string& it) { return it.ends_with(last); });
  if (overloads.empty() && in_other_scope != names.end())
    return fmt::format("{}; did you mean `{}`?", message, *in_other_scope);
  if (!overloads.empty()) return message + " with those parameters; there is " + overloads;
  const std::string suggestion = Suggest(pattern.function, names);
  if (!suggestion.empty()) return message + suggestion;
  return message + (!stripped.empty() ? "; " + stripped +
                                            " is stripped of its own functions' names, so "
                                            "`trampc functions` lists them by their addresses"
                                      : "; if it was inlined, mark it __attribute__((noinline))");
}

}  // namespace trampc::runtime
