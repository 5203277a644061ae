#include "runtime/engine/runtime.h"

#include <fmt/format.h>
#include <malloc.h>

#include <algorithm>
#include <utility>

#include "compiler/abi/odd_callees.h"
#include "runtime/base/failure.h"
#include "runtime/base/front.h"
#include "runtime/code/hook_effects.h"
#include "runtime/engine/loader_watch.h"
#include "runtime/patch/unwinders.h"

namespace trampc::runtime {
namespace {

void Validate(const tramp_request& request) {
  const auto require = [](bool holds, const char* problem) {
    if (!holds) throw Failure(TRAMP_INVALID, problem);
  };
  require(static_cast<uint32_t>(request.kind) <= TRAMP_FSESSION, "a request has an unknown kind");
  require(request.hook != nullptr, "a request has no hook");
  require((request.function != nullptr) != (request.address != nullptr),
          "a request needs a function's name or its address, and not both");
  require((request.flags & ~uint32_t{TRAMP_OPTIONAL}) == 0 &&
              std::ranges::count(request.reserved, 0U) == std::ssize(request.reserved),
          "a request has an unknown flag, or a reserved field that is not 0");
}

// Every hook but an fentry keeps the trampoline's frame between the caller and the function.
void RequireOrdinaryReturn(std::string_view name) {
  if (ReturnsTwice(name))
    throw Failure(TRAMP_REFUSED, "it returns twice, so it can have fentry hooks only");
  if (ActsOnItsCaller(name))
    throw Failure(TRAMP_REFUSED, "it acts on who called it, so it can have fentry hooks only");
}

void Publish(uint64_t& word, uint64_t value) { __atomic_store_n(&word, value, __ATOMIC_RELEASE); }

void TurnOff(Cell& cell) {
  Publish(cell.serial, 0);
  Publish(cell.serial_at_exit, Cell::kOffAtExit);
}

void PrepareEntries(Module& module) {
  module.has_patchable_entries = HasPatchableEntries(module);
  if (!module.has_patchable_entries) return;
  if (module.file->IsStripped()) module.file->TakeSymbolsFrom(FindDebugFile(module.path));
  // This may be the last moment at which no thread can be between a function's nops.
  if (module.is_late || *front->is_single_threaded != 0) JoinSplitNops(module);
}

// A word of data keeps whatever other function the program has put there.
void RedirectSlot(const Site& site, const GotSlot& slot, uint64_t target, TextPatch& patch) {
  if (!slot.is_data) return patch.SetWord(*slot.module, slot.address, target);
  const uint64_t now = __atomic_load_n(At<uint64_t>(slot.address), __ATOMIC_RELAXED);
  const Image* image = site.images;
  while (image != nullptr && image->address != now) image = image->next_of_site;
  if (image != nullptr || now == slot.original)
    patch.ReplaceWord(*slot.module, slot.address, now, target);
}

std::string BecauseOf(const Match& match, const Failure& failure) {
  return fmt::format(" in {}: {}", match.module->name, failure.what());
}

}  // namespace

void Runtime::AddHook(tramp_link& link, const Match& match, Batch& batch, const Passing* passing) {
  if (match.sole_copy != nullptr && link.kind == TRAMP_FENTRY && IgnoresContext(link.hook)) {
    if (const Match copy = finder().EnterCopy(match); copy.refusal.empty())
      return AddHook(link, copy, batch, signatures_.AnyArguments());
  }
  if (!match.refusal.empty()) throw Failure(TRAMP_REFUSED, match.refusal);
  Site& site = sites_.Obtain(*match.module, match.name, match.address, match.entry);
  for (const GotSlot& slot : match.slots) {
    if (std::ranges::count(site.slots, slot.address, &GotSlot::address) != 0) continue;
    site.slots.push_back(slot);
    if (!site.hooks.empty()) batch.sites.push_back(&site);
  }
  if (std::ranges::count(site.hooks, &link, &Cell::link) != 0) return;
  if (link.kind != TRAMP_FENTRY && site.is_imported()) RequireOrdinaryReturn(match.name);

  const Passing* in_use = site.hooks.empty() ? nullptr : site.hooks.front()->passing;
  const uint8_t hidden_words = match.spelling != nullptr ? match.spelling->extras : 0;
  if (passing == nullptr) {
    const bool is_settled =
        link.signature == nullptr && in_use != nullptr && in_use->hidden_words == hidden_words;
    passing = is_settled ? in_use : signatures_.Find(match, link.signature);
  }
  if (in_use != nullptr && passing != in_use) {
    throw Failure(TRAMP_REFUSED, "it is already hooked with another prototype");
  }

  Cell& cell = sites_.ObtainCell(site, {.hook = link.hook,
                                        .copy = link.copy,
                                        .passing = passing,
                                        .kind = link.kind,
                                        .effects = link.effects});
  cell.link = &link;
  link.cells.push_back(&cell);
  site.hooks.push_back(&cell);
  try {
    images_.ShapeFor(site);
  } catch (...) {
    RemoveLastHook(cell);
    throw;
  }
  batch.cells.push_back(&cell);
  batch.sites.push_back(&site);
}

void Runtime::RemoveLastHook(Cell& cell) {
  cell.site->hooks.pop_back();
  cell.link->cells.pop_back();
  cell.link = nullptr;
}

size_t Runtime::AddMatches(tramp_link& link, std::span<const Match> matches, bool must,
                           Batch& batch) {
  size_t added = 0;
  std::vector<std::pair<const Match*, Failure>> refused;
  for (const Match& match : matches) {
    try {
      if (match.spelling != nullptr) {
        batch.other_spellings.emplace_back(&link, match);
      } else {
        AddHook(link, match, batch);
      }
      ++added;
    } catch (const Failure& failure) {
      refused.emplace_back(&match, failure);
    }
  }
  for (const auto& [match, failure] : refused) {
    // Neither a library's function of the same name nor an overload stands in the way of the rest.
    const bool is_bystander =
        added > 0 &&
        (!match->is_literal || (matches[0].module->is_main && !match->module->is_main));
    if (must && !is_bystander)
      throw Failure(failure.status(),
                    "cannot hook " + QuoteSymbol(match->name) + BecauseOf(*match, failure));
    warnings_.Add("cannot hook ", match->name, BecauseOf(*match, failure));
  }
  if (!link.pattern.function.empty()) signatures_.WarnOfInlined(link.pattern, matches);
  return added;
}

void Runtime::AddOtherSpellings(Batch& batch) {
  for (const auto& [link, match] : std::exchange(batch.other_spellings, {})) {
    // A file that hooks both `open` and `open64` expects each call once.
    const Site& site = sites_.Obtain(*match.module, match.name, match.address, match.entry);
    bool is_taken = false;
    for (const Cell* cell : site.hooks)
      is_taken |= cell->kind == link->kind && cell->link->pattern.function == match.name;
    try {
      if (!is_taken) AddHook(*link, match, batch);
    } catch (const Failure& failure) {
      const std::string reason = BecauseOf(match, failure);
      if (link->is_required && link->cells.empty())
        throw Failure(failure.status(), "cannot hook " + QuoteSymbol(match.name) + reason);
      warnings_.Add("cannot hook ", match.name, reason);
    }
  }
}

void Runtime::AddRequest(const tramp_request& request, tramp_link& link, Batch& batch) {
  Validate(request);
  link.kind = request.kind;
  link.hook = AddressOf(request.hook);
  link.cookie = request.cookie;
  if (const auto [first, is_new] = batch.first_of_hook.try_emplace(link.hook, &link); is_new) {
    link.effects = AnalyzeHook(link.hook);
    const Module* home = modules_.Containing(link.hook);
    if (home != nullptr && home->file != nullptr)
      link.effects.names_replace = home->file->HasSection(".tramp_replace");
    if (std::optional<CopiedHook> copy = CopyHook(link.hook))
      link.copy = &*copies_.insert(*std::move(copy)).first;
  } else {
    link.effects = first->second->effects;
    link.copy = first->second->copy;
  }
  if (request.prototype != nullptr) link.signature = signatures_.Parse(request.prototype);
  if (request.address != nullptr) {
    const Match match = finder().FindAt(AddressOf(request.address));
    AddMatches(link, {&match, 1}, true, batch);
    return;
  }

  const Pattern& pattern = link.pattern = Pattern(request.function);
  if (pattern.function.empty()) throw Failure(TRAMP_INVALID, "the function's name is empty");
  std::vector<Match> matches = finder().Find(pattern, modules_.all());
  const bool is_optional = (request.flags & TRAMP_OPTIONAL) != 0;
  if (matches.empty() && is_optional) return;
  if (matches.empty() && !pattern.is_glob()) matches = finder().FindUnreached(pattern);
  if (matches.empty()) throw Failure(TRAMP_NOT_FOUND, finder().ExplainAbsence(pattern));
  link.is_required = !pattern.is_glob();
  if (AddMatches(link, matches, link.is_required, batch) == 0 && !is_optional) {
    throw Failure(TRAMP_REFUSED,
                  fmt::format("no function that matches `{}` can be hooked", pattern.function));
  }
}

void Runtime::Commit(Batch& batch) {
  AddOtherSpellings(batch);
  signatures_.EndBatch();
  std::vector<Site*>& sites = batch.sites;
  std::ranges::sort(sites, {},
                    [](Site* site) { return std::pair(site->address, AddressOf(site)); });
  sites.erase(std::unique(sites.begin(), sites.end()), sites.end());
  const std::vector<uint64_t> targets = images_.Obtain(sites);

  TextPatch patch;
  for (size_t i = 0; i < sites.size(); ++i) {
    const Site& site = *sites[i];
    if (!site.is_imported()) Redirect(*site.module, site.entry, targets[i], patch);
    for (const GotSlot& slot : site.slots) {
      RedirectSlot(site, slot, targets[i] != 0 ? targets[i] : slot.original, patch);
    }
  }
  patch.Commit([&] {
    images_.Announce(warnings_);
    for (Cell* cell : batch.cells) {
      if (cell->link->has_matched != nullptr) *cell->link->has_matched = 1;
      cell->run_ctx.cookie = cell->link->cookie;
      Publish(cell->misses, 0);
      Publish(cell->serial_at_exit, ++last_serial_);
      Publish(cell->serial, last_serial_);
    }
  });
}

void Runtime::RollBack(Batch& batch) {
  std::for_each(batch.cells.rbegin(), batch.cells.rend(),
                [&](Cell* cell) { RemoveLastHook(*cell); });
}

void Runtime::Attach(std::span<const tramp_request> requests, tramp_link** links) {
  std::list<tramp_link> added;
  Batch batch;
  try {
    for (const tramp_request& request : requests) AddRequest(request, added.emplace_back(), batch);
    Commit(batch);
  } catch (...) {
    RollBack(batch);
    throw;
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
  if (std::exchange(batch, {}).cells.size() >= kHugeBatch) malloc_trim(0);
}

std::vector<const Cell*> Runtime::SwitchOff(std::span<tramp_link* const> links) {
  std::vector<const Cell*> cells;
  Batch batch;
  for (tramp_link* link : links) {
    link->pattern = {};
    for (Cell* cell : link->cells) {
      TurnOff(*cell);
      cells.push_back(cell);
      if (std::erase(cell->site->hooks, cell) != 0) batch.sites.push_back(cell->site);
    }
  }
  try {
    Commit(batch);
  } catch (const Failure& failure) {
    // The hooks are off all the same: their old trampolines skip them.
    warnings_.Add(fmt::format("a detached function stays patched: {}", failure.what()));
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
  if (added.empty()) return;
  Batch batch;
  try {
    for (tramp_link& link : links_) {
      if (link.pattern.function.empty()) continue;
      AddMatches(link, finder().Find(link.pattern, added), false, batch);
      finder().WarnOfPlugIns(link.pattern, added);
    }
    Commit(batch);
  } catch (const Failure& failure) {
    RollBack(batch);
    warnings_.Add(fmt::format("cannot hook {}: {}", added[0]->name, failure.what()));
  }
}

void Runtime::RemoveModule(const Module& module) {
  for (tramp_link& link : links_) {
    std::erase_if(link.cells, [&](Cell* cell) {
      if (cell->site->module != &module) return false;
      TurnOff(*cell);
      link.misses_in_unloaded += cell->misses;
      cell->link = nullptr;
      return true;
    });
  }
  sites_.RemoveModule(module);
  imports_.RemoveModule(module);
  signatures_.RemoveModule(module);
  ForgetInit(module);
}

void Runtime::TakeUp(ModuleTable::Changes changes) {
  for (const auto& module : changes.removed) RemoveModule(*module);
  const std::vector<Module*> relocated = modules_.NoticeRelocated();
  // The last to be loaded are the first to be started.
  std::for_each(changes.added.rbegin(), changes.added.rend(), [&](Module* module) {
    if (!module->is_relocated) WatchInit(*module);
    try {
      PrepareEntries(*module);
    } catch (const std::runtime_error& error) {
      warnings_.Add(fmt::format("in {}: {}", module->name, error.what()));
    }
  });
  TakeUpAll(relocated);
}

void Runtime::TakeUpRelocated() {
  const std::vector<Module*> relocated = modules_.NoticeRelocated();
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
      warnings_.Add(fmt::format("the unwinder in {} cannot pass a trampoline: {}", module->name,
                                failure.what()));
    }
  }
  std::ranges::copy(modules_.AssignRoles(), std::back_inserter(added));
  HookNewModules(added);
}

}  // namespace trampc::runtime
