#include "runtime/find/finder.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "compiler/abi/symbols.h"
#include "compiler/source/text.h"
#include "runtime/base/failure.h"
#include "runtime/base/front.h"

namespace trampc::runtime {
namespace {

// Not =7,5, whose odd addresses C++ takes for pointers to virtual members.
constexpr std::string_view kFlag = "-fpatchable-function-entry=8,6";

template <typename T>
void ForEachNamed(std::span<const T> sorted, const Pattern& pattern, const auto& visit) {
  pattern.ForEachCandidate(sorted, [&](const T& item) {
    if (pattern.AcceptsVersion(item.version) &&
        (pattern.Fits(item.name) || pattern.Means(item.name)))
      visit(item);
  });
}

bool HasAny(std::string_view name, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](auto part) { return name.find(part) != name.npos; });
}

bool IsFunction(std::string_view name) {
  return !HasAny(name, {".cold", ".localalias", ".resolver"});
}
bool IsCopy(std::string_view name) { return HasAny(name, {".constprop", ".isra", ".part"}); }

constexpr std::string_view kCopyAdvice =
    "a copy that the optimiser made, with other arguments; mark the function "
    "__attribute__((noipa)), or compile with -fno-ipa-cp -fno-ipa-sra -fno-partial-inlining";

// The linker adds these to every program, and no flag of the user's reaches them.
bool IsStartUpCode(std::string_view name) {
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"_start", "_init", "_fini", "frame_dummy", "register_tm_clones", "deregister_tm_clones",
       "__do_global_dtors_aux", "_dl_relocate_static_pie", "__libc_csu_init", "__libc_csu_fini",
       "atexit", "at_quick_exit", "pthread_atfork", "__pthread_atfork", "__stack_chk_fail_local",
       "__clang_call_terminate"});
  return std::ranges::count(kNames, name) != 0;
}

// The optimiser's copies of the functions that the pattern means.
std::vector<const ElfFunction*> FindCopies(Module& module, const Pattern& pattern) {
  std::vector<const ElfFunction*> copies;
  pattern.ForEachCandidate(module.file->Functions(), [&](const ElfFunction& function) {
    const size_t dot = function.name.find('.');
    if (dot != function.name.npos && IsCopy(function.name) && IsFunction(function.name) &&
        !pattern.Fits(function.name) && pattern.Means(function.name.substr(0, dot)))
      copies.push_back(&function);
  });
  return copies;
}

// gcc makes this one to pass the arguments in another way. The others are for certain calls.
bool TakesEveryCall(std::string_view copy) {
  return WithoutRenaming(copy).substr(copy.find('.')) == ".isra.0";
}

// Of any other module, only what is called through an offset table counts.
bool OffersItsFunctions(const Module& module) {
  return module.file != nullptr && (module.is_main || module.has_patchable_entries);
}

}  // namespace

bool DefinesMatch(const Pattern& pattern, Module& module) {
  bool is_found = false;
  if (module.has_patchable_entries && pattern.Covers(module))
    ForEachNamed(module.file->Functions(), pattern, [&](const ElfFunction&) { is_found = true; });
  return is_found;
}

Entry Finder::EntryOf(Module& module, uint64_t address) const {
  if (const Site* site = sites_.FindPatched(address)) return site->entry;
  const Entry entry = FindEntry(module, address);
  if (entry.style != Entry::Style::kSplitNops || *front->is_single_threaded == 0) return entry;
  JoinSplitNops(module);
  return FindEntry(module, address);
}

Match Finder::Judge(Module& module, const ElfFunction& function) const {
  if (function.is_indirect && !module.is_relocated)
    return {.module = &module,
            .name = function.name,
            .refusal = "it is an IFUNC, and its library is still being loaded"};
  const uint64_t address = AddressOfExport(module, function);
  Match match{&module, function.name, address, EntryOf(module, address)};
  if (!module.range.Contains(address)) {
    match.refusal = "it is an IFUNC that leads to another file; hook the function there";
  } else if (IsCopy(function.name)) {
    match.refusal = fmt::format("it is {}", kCopyAdvice);
  } else if (match.entry.style == Entry::Style::kNone) {
    match.refusal = fmt::format("it has no patchable entry; compile it with {}", kFlag);
  } else if (match.entry.style == Entry::Style::kSplitNops) {
    match.refusal = fmt::format(
        "a thread may be between the five one-byte nops at its entry; compile it with {}", kFlag);
  }
  return match;
}

void Finder::AddDefined(const Pattern& pattern, Module& module, std::vector<Match>& matches) {
  const size_t before = matches.size();
  ForEachNamed(module.file->Functions(), pattern, [&](const ElfFunction& function) {
    if (!IsFunction(function.name)) return;
    Match match = Judge(module, function);
    match.is_literal = pattern.Fits(function.name);
    if (match.refusal.empty() || !pattern.is_glob() || !IsStartUpCode(function.name))
      matches.push_back(std::move(match));
  });
  if (matches.size() == before && !pattern.is_glob()) return;
  for (const ElfFunction* copy : FindCopies(module, pattern)) {
    warnings_.Add(fmt::format("some calls of `{}` go unseen to ", pattern.function), copy->name,
                  fmt::format(", {}", kCopyAdvice));
  }
}

void Finder::AddImport(const Pattern& pattern, const Module& importer, const ElfImport& import,
                       const Spelling* spelling, std::vector<Match>& matches) {
  if (!importer.is_relocated) {
    // The start of another library of the same load brings this one back in time.
    if (std::ranges::any_of(modules_.all(),
                            [](const Module* it) { return it->awaits_init && !it->is_relocated; }))
      return;
    if (importer.has_patchable_entries &&
        importer.file->Export(import.name, import.version) != nullptr)
      return;
    warnings_.Add("calls of ", import.name,
                  fmt::format(" from {} are not hooked until another library is loaded: it has no "
                              "start-up code; link it without -nostartfiles",
                              importer.name));
    return;
  }
  const Imports::Binding* binding = imports_.Resolve(modules_, importer, import);
  if (binding == nullptr) {
    const auto is_definer = [&](Module* module) {
      return pattern.Covers(*module) && module->file != nullptr && !module->has_patchable_entries &&
             module->space == importer.space &&
             module->file->Export(import.name, import.version) != nullptr;
    };
    if (!import.is_data && std::ranges::any_of(modules_.all(), is_definer)) {
      warnings_.Add(
          "calls of ", import.name,
          fmt::format(" from {} are not hooked: several libraries define it; set LD_BIND_NOW=1",
                      importer.name));
    }
    return;
  }
  Module& definer = *binding->definer;
  // A slot that leads into the program leads to its own function, or to a stub that uses its slot.
  // The C library leaves some of its functions to the kernel's.
  const auto is_covered = [&](const Module* it) {
    return (it == &definer || (definer.is_vdso && it->IsLibc())) && pattern.Covers(*it);
  };
  if (definer.is_main || std::ranges::none_of(modules_.all(), is_covered)) return;
  if (spelling != nullptr && (!definer.IsLibc() || definer.file == nullptr ||
                              definer.file->DefaultExport(spelling->usual_name) == nullptr))
    return;
  if (EntryOf(definer, binding->function).is_patchable() && OffersItsFunctions(definer))
    return;  // Its entry sees this call too.
  auto match = std::ranges::find_if(matches, [&](const Match& other) {
    return other.address == binding->function && other.name == import.name;
  });
  if (match == matches.end()) {
    if (importer.role == Module::Role::kHooks) return;
    match = matches.insert(match, Match{.module = &definer,
                                        .name = import.name,
                                        .address = binding->function,
                                        .is_literal = pattern.Fits(import.name),
                                        .spelling = spelling});
  }
  match->entry = {};
  match->refusal.clear();
  match->slots.push_back(binding->slot);
}

void Finder::AddImports(const Pattern& pattern, const Module& importer,
                        std::vector<Match>& matches) {
  ForEachNamed(importer.file->Imports(), pattern, [&](const ElfImport& import) {
    AddImport(pattern, importer, import, nullptr, matches);
  });
  for (const auto& [import, spelling] : imports_.SpellingsIn(importer)) {
    if (pattern.Fits(spelling.usual_name) && !pattern.Fits(import->name) &&
        pattern.AcceptsVersion(import->version))
      AddImport(pattern, importer, *import, &spelling, matches);
  }
}

std::vector<Match> Finder::Find(const Pattern& pattern, std::span<Module* const> where) {
  std::vector<Match> matches;
  for (Module* module : where) {
    if (pattern.Covers(*module) && OffersItsFunctions(*module))
      AddDefined(pattern, *module, matches);
    if (module->file == nullptr && module->role == Module::Role::kProgram && !module->is_vdso) {
      warnings_.Add(
          fmt::format("nothing in {} is hooked, and no call from it: its file cannot be read, or "
                      "is not the one that was loaded",
                      module->name));
    }
  }
  // The hook file comes last: its calls are hooked only where the program's are.
  for (const Module::Role role : {Module::Role::kProgram, Module::Role::kHooks}) {
    for (const Module* module : where) {
      if (module->role == role && module->file != nullptr) AddImports(pattern, *module, matches);
    }
  }
  return matches;
}

void Finder::WarnOfPlugIns(const Pattern& pattern, std::span<Module* const> added) {
  for (Module* module : added) {
    if (!pattern.Covers(*module) || module->file == nullptr || module->has_patchable_entries ||
        module->IsLibc())
      continue;
    ForEachNamed(module->file->Functions(), pattern, [&](const ElfFunction& function) {
      if (!IsFunction(function.name) || IsStartUpCode(function.name)) return;
      warnings_.Add("calls of ", function.name,
                    fmt::format(" from within {} or through dlsym go unseen; compile it with {}",
                                module->name, kFlag));
    });
  }
}

std::vector<Match> Finder::FindUnreached(const Pattern& pattern) {
  std::vector<Match> refused;
  for (Module* module : modules_.all()) {
    if (!pattern.Covers(*module) || module->file == nullptr) continue;
    std::vector<Match> exported;
    ForEachNamed(module->file->Functions(), pattern, [&](const ElfFunction& function) {
      const ElfFunction* offered = module->file->Export(function.name, function.version);
      if (offered == nullptr || offered->address != function.address || !module->is_relocated) {
        refused.push_back(Judge(*module, function));
        return;
      }
      warnings_.Add("nothing calls ", function.name,
                    fmt::format(" through an offset table yet, and calls within {} are not seen",
                                module->name));
      exported.push_back({module, function.name, AddressOfExport(*module, function)});
    });
    if (!exported.empty()) return exported;
    if (const auto copies = FindCopies(*module, pattern); !copies.empty()) {
      refused.push_back({.module = module,
                         .name = pattern.function,
                         .refusal = fmt::format("all that is left of it is {}, {}",
                                                QuoteSymbol(copies[0]->name), kCopyAdvice),
                         .sole_copy = copies.size() == 1 && TakesEveryCall(copies[0]->name)
                                          ? copies[0]
                                          : nullptr});
    }
  }
  return refused;
}

Match Finder::EnterCopy(const Match& match) const {
  const uint64_t address = match.module->base + match.sole_copy->address;
  Match copy{match.module, match.sole_copy->name, address, EntryOf(*match.module, address)};
  return copy.entry.is_patchable() ? copy : match;
}

Match Finder::FindAt(uint64_t address) {
  Module* module = modules_.Containing(address);
  const ElfFunction* function = module != nullptr && module->file != nullptr
                                    ? module->file->FunctionAt(address - module->base)
                                    : nullptr;
  if (function == nullptr) {
    throw Failure(TRAMP_NOT_FOUND,
                  fmt::format("no symbol table has a function that starts at {:#x}", address));
  }
  return Judge(*module, *function);
}

std::string Finder::ExplainAbsence(const Pattern& pattern) const {
  constexpr size_t kLongestList = 400;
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
  bool is_stripped = false;
  for (Module* module : modules_.all()) {
    if (!pattern.Covers(*module) || !OffersItsFunctions(*module)) continue;
    is_stripped |= module->file->IsStripped();
    for (const ElfFunction& function : module->file->Functions()) add(function.name);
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
  return message + (is_stripped ? "; the program is stripped of its own functions' names"
                                : "; if it was inlined, mark it __attribute__((noinline))");
}

}  // namespace trampc::runtime
