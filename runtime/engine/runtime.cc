#include "runtime/engine/runtime.h"

#include <fmt/format.h>
#include <malloc.h>

#include <algorithm>
#include <utility>

#include "runtime/base/failure.h"
#include "runtime/base/front.h"
#include "runtime/engine/loader_watch.h"
#include "runtime/find/absence.h"
#include "runtime/find/reentry.h"
#include "runtime/patch/unwinders.h"

namespace trampc::runtime {
namespace {

void Validate(const tramp_request& request) {
  constexpr uint32_t kFlags =
      TRAMP_OPTIONAL | TRAMP_RAW | TRAMP_CHOOSE | TRAMP_WITH_TYPES | TRAMP_GOT;
  const auto require = [](bool holds, const char* problem) {
    if (!holds) throw Failure(TRAMP_INVALID, problem);
  };
  require(static_cast<uint32_t>(request.kind) <= TRAMP_FSESSION, "a request has an unknown kind");
  require(request.hook != nullptr, "a request has no hook");
  require((request.function != nullptr) != (request.address != nullptr),
          "a request needs a function's name or its address, and not both");
  require((request.flags & ~kFlags) == 0 &&
              std::ranges::count(request.reserved, 0U) == std::ssize(request.reserved),
          "a request has an unknown flag, or a reserved field that is not 0");
  require((request.flags & (TRAMP_CHOOSE | TRAMP_WITH_TYPES)) != TRAMP_WITH_TYPES,
          "TRAMP_WITH_TYPES needs TRAMP_CHOOSE");
  require((request.flags & TRAMP_GOT) == 0 || request.function != nullptr,
          "TRAMP_GOT needs a name");
}

void PrepareEntries(Module& module) {
  module.has_patchable_entries = HasPatchableEntries(module);
  // This may be the last moment at which no thread can be between a function's nops.
  if (module.has_patchable_entries && (module.is_late || *front->is_single_threaded != 0))
    JoinSplitNops(module);
}

}  // namespace

std::vector<Match> Runtime::FindFor(const tramp_link& link, std::span<Module* const> where) {
  std::vector<Match> matches = tables_.finder().Find(link.pattern, where, link.ways);
  if (!matches.empty() || !link.cells.empty() || link.pattern.is_glob() ||
      link.ways != Finder::Ways::kAny)
    return matches;
  return tables_.finder().FindExported(link.pattern, where);
}

void Runtime::AvoidReentry(tramp_link& link) {
  const Pattern& pattern = link.pattern;
  Module* const home = modules().Containing(AddressOf(link.choice.hook));
  if (link.ways != Finder::Ways::kAny || !pattern.file.empty() || home == nullptr) return;
  const std::string_view outer = FindReentry(pattern.function, *home, AddressOf(link.choice.hook));
  if (outer.empty()) return;
  const std::vector<Match> matches = FindFor(link, modules().all());
  if (matches.empty() || !matches[0].module->IsLibc()) return;
  // With no import, the C library's own calls are all that the hook can be meant for.
  const bool is_imported = !matches[0].callers.empty();
  if (is_imported) link.ways = Finder::Ways::kSlotsOnly;
  warnings().Add(fmt::format(
      "a hook on `{0}` calls `{1}`, from within which the C library calls `{0}`; {2}",
      pattern.function, outer,
      is_imported ? "so it gets only the calls from other files. Give it .got to ask for that, or "
                    "name `libc.so*:" +
                        pattern.function + "` to get all"
                  : "the program may hang, or repeat its output"));
}

void Runtime::AddRequest(const tramp_request& request, tramp_link& link, Batch& batch) {
  Validate(request);
  link.choice = {
      .kind = request.kind, .flags = request.flags & TRAMP_RAW, .cookie = request.cookie};
  if ((request.flags & TRAMP_GOT) != 0) link.ways = Finder::Ways::kSlotsOnly;
  link.wants_types = (request.flags & TRAMP_WITH_TYPES) != 0;
  if ((request.flags & TRAMP_CHOOSE) != 0) {
    link.choose = request.choose;
  } else {
    link.choice.hook = request.hook;
    batch.Read(link, AddressOf(request.hook));
  }
  if (request.prototype != nullptr) link.signature = signatures().Parse(request.prototype);
  if (request.address != nullptr) {
    const Match match = tables_.finder().FindAt(AddressOf(request.address));
    batch.Add(link, {&match, 1}, true);
    return;
  }

  const Pattern& pattern = link.pattern = Pattern(request.function);
  if (pattern.function.empty()) throw Failure(TRAMP_INVALID, "the function's name is empty");
  AvoidReentry(link);
  std::vector<Match> matches = FindFor(link, modules().all());
  const bool is_optional = (request.flags & TRAMP_OPTIONAL) != 0;
  if (matches.empty() && is_optional) return;
  if (matches.empty() && link.ways == Finder::Ways::kSlotsOnly)
    throw Failure(TRAMP_NOT_FOUND, fmt::format("no file imports `{}`", pattern.function));
  if (matches.empty() && !pattern.is_glob()) matches = tables_.finder().FindHidden(pattern);
  if (matches.empty()) throw Failure(TRAMP_NOT_FOUND, ExplainAbsence(pattern, modules().all()));
  link.is_required = !pattern.is_glob();
  if (batch.Add(link, matches, link.is_required) == 0 && !is_optional) {
    throw Failure(TRAMP_REFUSED,
                  fmt::format("no function that matches `{}` can be hooked", pattern.function));
  }
}

void Runtime::Attach(std::span<const tramp_request> requests, tramp_link** links) {
  std::list<tramp_link> added;
  size_t hook_count = 0;
  {
    Batch batch(tables_);
    for (const tramp_request& request : requests) AddRequest(request, added.emplace_back(), batch);
    hook_count = batch.Commit();
  }
  for (auto link = added.begin(); link != added.end(); ++link) {
    link->self = link;
    link->is_required = false;
    link->cells.shrink_to_fit();
    *links++ = &*link;
  }
  links_.splice(links_.end(), added);
  // What was needed only for planning would otherwise stay resident, and outweigh the trampolines.
  constexpr size_t kHugeBatch = 1000;
  if (hook_count >= kHugeBatch) malloc_trim(0);
}

std::vector<const Cell*> Runtime::SwitchOff(std::span<tramp_link* const> links) {
  std::vector<const Cell*> cells;
  Batch batch(tables_);
  for (tramp_link* link : links) {
    link->pattern = {};
    for (Cell* cell : link->cells) {
      cell->TurnOff();
      cells.push_back(cell);
      if (std::erase(cell->site->hooks, cell) != 0) batch.Touch(*cell->site);
    }
  }
  try {
    batch.Commit();
  } catch (const Failure& failure) {
    // The hooks are off all the same: their old trampolines skip them.
    warnings().Add(fmt::format("a detached function stays patched: {}", failure.what()));
  }
  std::ranges::sort(cells);
  return cells;
}

void Runtime::Free(std::span<tramp_link* const> links) {
  for (tramp_link* link : links) {
    for (Cell* cell : link->cells) cell->link = nullptr;
    links_.erase(link->self);
  }
}

void Runtime::HookNewModules(std::span<Module* const> added) {
  if (added.empty() || links_.empty()) return;
  try {
    Batch batch(tables_);
    for (tramp_link& link : links_) {
      if (!link.pattern.function.empty()) batch.Add(link, FindFor(link, added), false);
    }
    for (Site* entry : tables_.sites.HookedEntries()) batch.SetNamesApart(*entry, added);
    batch.Commit();
  } catch (const std::runtime_error& failure) {
    warnings().Add(fmt::format("cannot hook {}: {}", added[0]->name, failure.what()));
  }
}

void Runtime::RemoveModule(const Module& module) {
  for (tramp_link& link : links_) {
    std::erase_if(link.cells, [&](Cell* cell) {
      if (cell->site->module != &module) return false;
      cell->TurnOff();
      link.misses_in_unloaded += cell->misses;
      cell->link = nullptr;
      return true;
    });
  }
  tables_.sites.RemoveModule(module);
  tables_.imports.RemoveModule(module);
  tables_.planner.RemoveModule(module);
  signatures().RemoveModule(module);
  ForgetInit(module);
}

void Runtime::TakeUp(ModuleTable::Changes changes) {
  for (const auto& module : changes.removed) RemoveModule(*module);
  const std::vector<Module*> relocated = modules().NoticeRelocated();
  // The last to be loaded are the first to be started.
  std::for_each(changes.added.rbegin(), changes.added.rend(), [&](Module* module) {
    if (!module->is_relocated) WatchInit(*module);
    try {
      PrepareEntries(*module);
    } catch (const std::runtime_error& error) {
      warnings().Add(fmt::format("in {}: {}", module->name, error.what()));
    }
  });
  TakeUpAll(relocated);
}

void Runtime::TakeUpRelocated() {
  const std::vector<Module*> relocated = modules().NoticeRelocated();
  if (!relocated.empty()) TakeUpAll(relocated);
}

void Runtime::TakeUpAll(std::span<Module* const> relocated) {
  std::vector<Module*> added;
  for (Module* module : relocated) {
    // One with no DT_INIT had its own functions hooked before, but not its calls.
    if (module->role == Module::Role::kProgram) added.push_back(module);
    try {
      RedirectUnwinder(*module);
    } catch (const Failure& failure) {
      warnings().Add(fmt::format("the unwinder in {} cannot pass a trampoline: {}", module->name,
                                 failure.what()));
    }
  }
  std::ranges::copy(modules().AssignRoles(), std::back_inserter(added));
  HookNewModules(added);
  for (Module* module : modules().all())
    module->is_fresh &= module->awaits_init && !module->is_relocated;
}

}  // namespace trampc::runtime
