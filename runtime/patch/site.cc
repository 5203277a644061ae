#include "runtime/patch/site.h"

#include <algorithm>

namespace trampc::runtime {

const char* CopyString(Arena& arena, std::string_view text) {
  char* copy = static_cast<char*>(arena.allocate(text.size() + 1, 1));
  *std::ranges::copy(text, copy).out = '\0';
  return copy;
}

uint64_t Site::body() const {
  if (entry.is_built_in()) return entry.at + entry.size;
  if (!is_imported()) return moved_code;
  return routine != nullptr && routine->moved_code != 0 ? routine->moved_code : address;
}

Site* SiteTable::FindPatched(uint64_t address) const {
  for (auto [at, end] = by_address_.equal_range(address); at != end; ++at) {
    const Site& site = *at->second;
    if (site.module != nullptr && !site.is_imported() &&
        (site.entry.is_built_in() || site.is_redirected || !site.hooks.empty()))
      return at->second;
  }
  return nullptr;
}

std::vector<Site*> SiteTable::HookedEntries() {
  std::vector<Site*> hooked;
  for (Site& site : sites_) {
    if (!site.is_imported() && !site.hooks.empty()) hooked.push_back(&site);
  }
  return hooked;
}

Site& SiteTable::Obtain(Module& module, std::string_view name, uint64_t address,
                        const Entry& entry) {
  for (auto [at, end] = by_address_.equal_range(address); at != end; ++at) {
    Site& site = *at->second;
    if (site.entry != entry) continue;
    // Aliases share an entry, but each has slots of its own.
    if (site.name == name || (site.module != nullptr && !site.is_imported())) {
      site.module = &module;
      return site;
    }
  }
  Site& site = sites_.emplace_back(Site{
      CopyString(arena_, name), address, &module, entry, {}, std::pmr::vector<Cell*>(&arena_)});
  by_address_.emplace(address, &site);
  return site;
}

Cell& SiteTable::ObtainCell(Site& site, std::string_view name, const Cell& wanted) {
  // The oldest, so that the same requests in the same order get the same cells.
  Cell** place = &site.cells;
  for (; *place != nullptr; place = &(*place)->next_of_site) {
    Cell& cell = **place;
    if (cell.link == nullptr && cell.hook == wanted.hook && cell.kind == wanted.kind &&
        cell.passing == wanted.passing && cell.copy == wanted.copy &&
        cell.effects == wanted.effects && cell.run_ctx.func_name == name) {
      return cell;
    }
  }
  Cell* cell = *place =
      std::pmr::polymorphic_allocator<>(&arena_).new_object<Cell>(Cell{.hook = wanted.hook,
                                                                       .copy = wanted.copy,
                                                                       .passing = wanted.passing,
                                                                       .site = &site,
                                                                       .kind = wanted.kind,
                                                                       .effects = wanted.effects});
  cell->run_ctx.func_name = name == site.name ? site.name : CopyString(arena_, name);
  return *cell;
}

void SiteTable::RemoveModule(const Module& module) {
  for (Site& site : sites_) {
    std::erase_if(site.slots, [&](const GotSlot& slot) { return slot.module == &module; });
    if (site.module != &module) continue;
    site.module = nullptr;
    site.slots.clear();
    site.hooks.clear();
    site.is_redirected = false;
    site.routine = nullptr;
    site.named_sites.clear();
  }
}

}  // namespace trampc::runtime
