#include "runtime/find/finder.h"

#include <fmt/format.h>

#include <algorithm>

#include "compiler/abi/symbols.h"
#include "runtime/base/failure.h"
#include "runtime/base/front.h"
#include "runtime/find/named.h"
#include "runtime/survey/ways_out.h"

namespace trampc::runtime {
namespace {

constexpr std::string_view kCopyAdvice =
    "a copy that the optimiser made, with other arguments; give that name to a .raw hook, or mark "
    "the function __attribute__((noipa))";

// gcc makes this one to pass the arguments in another way. The others are for certain calls.
bool TakesEveryCall(std::string_view copy) {
  return WithoutRenaming(copy).substr(copy.find('.')) == ".isra.0";
}

// The system's libraries have thousands of functions that a program's author has never heard of. So
// unless the pattern names such a file, it means only those that are imported.
bool OffersAll(const Pattern& pattern, const Module& module) {
  return module.file != nullptr && pattern.Covers(module) &&
         (!module.IsOfSystem() || !pattern.file.empty());
}

// A symbol may say so of what is never called, such as the code that a signal handler returns to.
bool IsFunctionAt(Module& module, uint64_t address) {
  const Routine* routine = SurveyOf(module).RoutineAround(address - module.base);
  return routine != nullptr && routine->kind == Routine::Kind::kFunction;
}

}  // namespace

bool DefinesMatch(const Pattern& pattern, Module& module) {
  return OffersAll(pattern, module) && !FunctionsNamed(pattern, module).empty();
}

Match& Finder::Matches::Add(Match match) {
  const auto [place, is_new] =
      places_.try_emplace({match.address, match.name, match.has_entry()}, all.size());
  return is_new ? all.emplace_back(std::move(match)) : all[place->second];
}

Plan Finder::PlanOf(Module& module, uint64_t address) {
  if (const Site* site = sites_.FindPatched(address)) return {site->entry};
  const bool is_alone = *front->is_single_threaded != 0 || module.is_fresh;
  const auto find_nops = [&] {
    return module.has_patchable_entries || module.is_main ? FindEntry(module, address) : Entry();
  };
  if (is_alone && find_nops().style == Entry::Style::kSplitNops) JoinSplitNops(module);
  const Entry nops = find_nops();
  Plan plan = nops.is_built_in() ? Plan{nops} : planner_.PlanFor(module, address, is_alone);
  if (!plan.refusal.empty() && nops.style == Entry::Style::kSplitNops) {
    // Not =7,5, whose odd addresses C++ takes for pointers to virtual members.
    plan.refusal =
        "a thread may be between the five one-byte nops at its entry; compile it with "
        "-fpatchable-function-entry=8,6";
  }
  return plan;
}

bool Finder::HasSeveralNames(const Module& module, uint64_t address) {
  const auto names = imports_.ExportsOf(module, address);
  return std::ranges::any_of(names,
                             [&](const ElfFunction* it) { return it->name != names[0]->name; });
}

Match Finder::Judge(Module& module, const ElfFunction& function) {
  Match match{.module = &module, .name = function.name, .is_copy = IsCopy(function.name)};
  if (function.is_indirect && !module.is_relocated) {
    match.refusal = "it is an IFUNC, and its library is still being loaded";
    return match;
  }
  match.address = AddressOfExport(module, function);
  match.takes_every_name = !function.is_exported;
  const bool is_importable = function.is_exported && !module.is_main;
  // memcpy and memmove may choose one routine, which their checking twins run on into. Only slots
  // tell them apart, and the library calls them through slots too.
  const bool is_shared_choice =
      function.is_indirect && is_importable && !module.has_patchable_entries &&
      std::ranges::any_of(imports_.ExportsOf(module, match.address), [&](const ElfFunction* it) {
        return it->is_indirect && it->address != function.address;
      });
  if (is_shared_choice || !module.range.Contains(match.address)) {
    match.slots = imports_.OwnSlots(module, function);
    if (!is_importable) match.refusal = "it is an IFUNC that leads to another file; hook it there";
    if (Module* other = modules_.Containing(match.address)) match.module = other;
    return match;
  }
  Plan plan = PlanOf(module, match.address);
  match.entry = std::move(plan.entry);
  (is_importable ? match.why_no_entry : match.refusal) = std::move(plan.refusal);
  return match;
}

void Finder::AddDefined(const Pattern& pattern, Module& module, Matches& matches) {
  const std::vector<ElfFunction> functions = FunctionsNamed(pattern, module);
  for (const ElfFunction& function : functions) {
    if (pattern.is_glob() && !function.is_exported && IsStartUpCode(function.name) &&
        FindEntry(module, module.base + function.address).style == Entry::Style::kNone)
      continue;
    Match match = Judge(module, function);
    match.is_literal = pattern.Fits(function.name);
    if (match.refusal.empty() || !pattern.is_glob() || IsFunctionAt(module, match.address))
      matches.Add(std::move(match));
  }
  if (functions.empty() && !pattern.is_glob()) return;
  for (const ElfFunction* copy : FindCopies(pattern, module)) {
    warnings_.Add(fmt::format("some calls of `{}` go unseen to ", pattern.function), copy->name,
                  fmt::format(", {}", kCopyAdvice));
  }
}

// As __read_chk calls read, which then needs no second hook.
bool Finder::LeadsTo(Module& module, uint64_t routine, const Match& usual) {
  const Survey& survey = SurveyOf(module);
  const Routine* around = survey.RoutineAround(routine - module.base);
  if (around == nullptr || routine == usual.address) return false;
  return std::ranges::any_of(WaysOutOf(survey, *around), [&](const WayOut& way) {
    const uint64_t place = module.base + way.address;
    if (!way.is_slot) return usual.has_entry() && place == usual.address;
    const ElfFunction* function = module.file->DefaultExport(usual.name);
    return function->is_indirect &&
           std::ranges::count(module.file->SlotsOfResolver(function->address), way.address) != 0;
  });
}

void Finder::WarnOfUnbound(const Pattern& pattern, const Module& importer,
                           const ElfImport& import) {
  const bool may_go_unseen = std::ranges::any_of(modules_.all(), [&](Module* module) {
    if (!pattern.Covers(*module) || module->file == nullptr || module->space != importer.space)
      return false;
    const ElfFunction* function = module->file->Export(import.name, import.version);
    return function != nullptr && (function->is_indirect || !OffersAll(pattern, *module)) &&
           (!module->is_relocated ||
            sites_.FindPatched(AddressOfExport(*module, *function)) == nullptr);
  });
  if (!may_go_unseen) return;
  if (importer.is_relocated && !import.is_data) {
    warnings_.Add(
        "calls of ", import.name,
        fmt::format(" from {} are not hooked: several libraries define it; set LD_BIND_NOW=1",
                    importer.name));
  }
  // The start of another library of the same load brings this one back in time.
  const auto will_start = [](const Module* it) { return it->awaits_init && !it->is_relocated; };
  if (!importer.is_relocated && std::ranges::none_of(modules_.all(), will_start)) {
    warnings_.Add("calls of ", import.name,
                  fmt::format(" from {} are not hooked until another library is loaded: it has no "
                              "start-up code; link it without -nostartfiles",
                              importer.name));
  }
}

void Finder::AddImport(const Pattern& pattern, const Module& importer, const ElfImport& import,
                       const Spelling* spelling, Ways ways, Matches& matches) {
  const Imports::Binding* binding =
      importer.is_relocated ? imports_.Resolve(modules_, importer, import) : nullptr;
  if (binding == nullptr) return WarnOfUnbound(pattern, importer, import);
  Module& definer = *binding->definer;
  // A slot that leads into the program leads to its own function, or to a stub that uses its slot.
  // The C library leaves some of its functions to the kernel's.
  const auto is_covered = [&](const Module* it) {
    return (it == &definer || (definer.is_vdso && it->IsLibc())) && pattern.Covers(*it);
  };
  if (definer.is_main || std::ranges::none_of(modules_.all(), is_covered)) return;
  const ElfFunction* function = definer.file == nullptr ? nullptr
                                : spelling != nullptr
                                    ? definer.file->DefaultExport(spelling->usual_name)
                                    : definer.file->Export(import.name, import.version);
  if (spelling != nullptr && (!definer.IsLibc() || function == nullptr)) return;
  // The hook file's calls are hooked only where the program's are.
  if (importer.role == Module::Role::kHooks &&
      std::ranges::count(matches.all, binding->function, &Match::address) == 0)
    return;

  if (ways == Ways::kAny && function != nullptr &&
      (spelling != nullptr || AddressOfExport(definer, *function) == binding->function)) {
    Match judged = Judge(definer, *function);
    judged.is_literal = pattern.Fits(function->name);
    Match& own = matches.Add(std::move(judged));
    own.callers.push_back(&importer);
    const bool is_seen_there =
        own.address == binding->function
            ? own.entry.is_built_in() || (own.has_entry() && !HasSeveralNames(definer, own.address))
            : LeadsTo(definer, binding->function, own);
    if (is_seen_there) return;
  }
  Match& match = matches.Add({.module = &definer,
                              .name = import.name,
                              .address = binding->function,
                              .is_literal = pattern.Fits(import.name),
                              .spelling = spelling,
                              .yields_to = std::string(spelling != nullptr ? import.name : "")});
  match.slots.push_back(binding->slot);
  match.callers.push_back(&importer);
}

std::vector<Match> Finder::Find(const Pattern& pattern, std::span<Module* const> where, Ways ways) {
  Matches matches;
  for (Module* module : where) {
    if (ways == Ways::kAny && OffersAll(pattern, *module)) AddDefined(pattern, *module, matches);
    if (module->file == nullptr && module->role == Module::Role::kProgram && !module->is_vdso) {
      warnings_.Add(
          fmt::format("nothing in {} is hooked, and no call from it: its file cannot be read, or "
                      "is not the one that was loaded",
                      module->name));
    }
  }
  for (const Module::Role role : {Module::Role::kProgram, Module::Role::kHooks}) {
    for (const Module* importer : where) {
      if (importer->role != role || importer->file == nullptr) continue;
      ForEachNamed(importer->file->Imports(), pattern, [&](const ElfImport& import) {
        AddImport(pattern, *importer, import, nullptr, ways, matches);
      });
      for (const auto& [import, spelling] : imports_.SpellingsIn(*importer)) {
        if (pattern.Fits(spelling.usual_name) && !pattern.Fits(import->name) &&
            pattern.AcceptsVersion(import->version))
          AddImport(pattern, *importer, *import, &spelling, ways, matches);
      }
    }
  }
  // At the entry, a call of `open64` is one of `open`.
  for (Match& match : matches.all) {
    if (!match.has_entry() || !match.module->IsLibc() || pattern.is_glob()) continue;
    for (const Spelling& spelling : ReadLibcSpellings(match.name))
      match.yields_to = spelling.usual_name;
  }
  return std::move(matches.all);
}

std::vector<Match> Finder::FindExported(const Pattern& pattern, std::span<Module* const> where) {
  std::vector<Match> matches;
  for (Module* module : where) {
    if (!pattern.Covers(*module) || module->file == nullptr || !matches.empty()) continue;
    ForEachNamed(module->file->Exports(), pattern,
                 [&](const ElfFunction& function) { matches.push_back(Judge(*module, function)); });
  }
  return matches;
}

std::vector<Match> Finder::FindHidden(const Pattern& pattern) {
  std::vector<Match> matches;
  for (Module* module : modules_.all()) {
    if (!pattern.Covers(*module) || module->file == nullptr) continue;
    if (!OffersAll(pattern, *module)) {
      if (matches.empty() && !FunctionsNamed(pattern, *module).empty()) {
        matches.push_back({.module = module,
                           .name = pattern.function,
                           .refusal = fmt::format("it is not exported; if you mean it, write {}:{}",
                                                  module->name, pattern.function)});
      }
    } else if (const auto copies = FindCopies(pattern, *module); !copies.empty()) {
      const bool is_sole = copies.size() == 1 && TakesEveryCall(copies[0]->name);
      matches.push_back({.module = module,
                         .name = pattern.function,
                         .refusal = fmt::format("all that is left of it is {}, {}",
                                                QuoteSymbol(copies[0]->name), kCopyAdvice),
                         .sole_copy = is_sole ? copies[0] : nullptr});
    }
  }
  return matches;
}

Match Finder::EnterCopy(const Match& match) { return Judge(*match.module, *match.sole_copy); }

Match Finder::FindAt(uint64_t address) {
  Module* module = modules_.Containing(address);
  const std::optional<ElfFunction> function =
      module != nullptr && module->file != nullptr
          ? FunctionStartingAt(*module, address - module->base)
          : std::nullopt;
  if (!function) {
    throw Failure(
        TRAMP_NOT_FOUND,
        fmt::format("no symbol or unwind entry says that a function starts at {:#x}", address));
  }
  Match match = Judge(*module, *function);
  match.takes_every_name = true;
  if (!match.has_entry() && match.refusal.empty())
    match.refusal =
        match.why_no_entry.empty() ? "only its name tells its calls" : match.why_no_entry;
  return match;
}

std::vector<Match> Finder::FindNamesOf(const Site& entry, std::span<Module* const> where) {
  if (!entry.entry.moves_code() || !HasSeveralNames(*entry.module, entry.address)) return {};
  Matches matches;
  for (const ElfFunction* function : imports_.ExportsOf(*entry.module, entry.address)) {
    for (const Module* importer : where) {
      if (importer->role == Module::Role::kSupport || importer->file == nullptr ||
          !importer->is_relocated)
        continue;
      for (const ElfImport& import : Named(importer->file->Imports(), function->name)) {
        const Imports::Binding* binding = imports_.Resolve(modules_, *importer, import);
        if (binding == nullptr || binding->function != entry.address) continue;
        matches.Add({.module = entry.module, .name = import.name, .address = entry.address})
            .slots.push_back(binding->slot);
      }
    }
  }
  return std::move(matches.all);
}

}  // namespace trampc::runtime
