#include "runtime/runtime.h"

#include <fmt/format.h>
#include <malloc.h>
#include <sys/single_threaded.h>

#include <algorithm>
#include <utility>

#include "compiler/abi/odd_callees.h"
#include "runtime/failure.h"
#include "runtime/hook_effects.h"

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

}  // namespace

void Runtime::AddHook(tramp_link& link, const Match& match, Batch& batch) {
  if (!match.refusal.empty()) throw Failure(TRAMP_REFUSED, match.refusal);
  Site& site = sites_.Obtain(*match.module, match.name, match.address, match.entry);
  for (const GotSlot& slot : match.slots) {
    if (std::ranges::count(site.slots, slot.address, &GotSlot::address) != 0) continue;
    site.slots.push_back(slot);
    if (!site.hooks.empty()) batch.sites.push_back(&site);
  }
  if (std::ranges::count(site.hooks, &link, &Cell::link) != 0) return;
  if (link.kind != TRAMP_FENTRY && site.is_imported()) RequireOrdinaryReturn(match.name);

  const Signature* in_use = site.hooks.empty() ? nullptr : site.hooks.front()->signature;
  const Signature* signature = link.signature != nullptr ? link.signature : in_use;
  if (signature == nullptr) signature = signatures_.Find(match);
  if (in_use != nullptr && signature != in_use) {
    throw Failure(TRAMP_REFUSED, "it is already hooked with another prototype");
  }

  Cell& cell = sites_.ObtainCell(
      site,
      {.hook = link.hook, .signature = signature, .kind = link.kind, .effects = link.effects});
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
  for (const Match& match : matches) {
    try {
      AddHook(link, match, batch);
      ++added;
    } catch (const Failure& failure) {
      const std::string message =
          fmt::format("cannot hook `{}` in {}: {}", match.name, match.module->name, failure.what());
      // A library's function of the same name does not stand in the way of the program's own.
      const bool is_bystander = added > 0 && matches[0].module->is_main && !match.module->is_main;
      if (must && !is_bystander) throw Failure(failure.status(), message);
      warnings_.push_back(message);
    }
  }
  return added;
}

void Runtime::AddRequest(const tramp_request& request, tramp_link& link, Batch& batch) {
  Validate(request);
  link.kind = request.kind;
  link.hook = AddressOf(request.hook);
  link.cookie = request.cookie;
  if (!batch.effects.contains(link.hook)) batch.effects[link.hook] = AnalyzeHook(link.hook);
  link.effects = batch.effects[link.hook];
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
  if (AddMatches(link, matches, !pattern.is_glob(), batch) == 0 && !is_optional) {
    throw Failure(TRAMP_REFUSED,
                  fmt::format("no function that matches `{}` can be hooked", pattern.function));
  }
}

void Runtime::Commit(Batch& batch) {
  signatures_.EndBatch();
  std::vector<Site*>& sites = batch.sites;
  std::ranges::sort(sites, {},
                    [](Site* site) { return std::pair(site->address, AddressOf(site)); });
  sites.erase(std::unique(sites.begin(), sites.end()), sites.end());
  const std::vector<uint64_t> targets = images_.Obtain(sites, warnings_);

  TextPatch patch;
  for (size_t i = 0; i < sites.size(); ++i) {
    const Site& site = *sites[i];
    if (!site.is_imported()) Redirect(*site.module, site.address, site.entry, targets[i], patch);
    for (const GotSlot& slot : site.slots) {
      patch.SetWord(*slot.module, slot.address, targets[i] != 0 ? targets[i] : slot.original);
    }
  }
  patch.Commit([&] {
    for (Cell* cell : batch.cells) {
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
    warnings_.push_back(fmt::format("a detached function stays patched: {}", failure.what()));
  }
  return cells;
}

void Runtime::Free(std::span<tramp_link* const> links) {
  for (tramp_link* link : links) {
    for (Cell* cell : link->cells) cell->link = nullptr;
    links_.erase(link->self);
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
  images_.unwinders().RemoveModule(module);
}

void Runtime::Refresh(bool is_fresh) {
  const ModuleTable::Changes changes = modules_.Refresh();
  for (const auto& module : changes.removed) RemoveModule(*module);
  if (changes.added.empty()) return;
  for (Module* module : changes.added) images_.unwinders().AddModule(*module);

  Batch batch;
  try {
    for (Module* module : changes.added) {
      // This may be the last moment at which no thread can be between a function's nops.
      if ((is_fresh || __libc_single_threaded) && module->HasPatchableEntries()) {
        JoinSplitNops(*module);
      }
    }
    for (tramp_link& link : links_) {
      if (link.pattern.function.empty()) continue;
      AddMatches(link, finder().Find(link.pattern, changes.added), false, batch);
    }
    Commit(batch);
  } catch (const Failure& failure) {
    RollBack(batch);
    warnings_.push_back(fmt::format("cannot hook {}: {}", changes.added[0]->name, failure.what()));
  }
}

}  // namespace trampc::runtime
