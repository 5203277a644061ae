#include "runtime/patch/site.h"

#include <algorithm>

namespace trampc::runtime {

const char* CopyString(Arena& arena, std::string_view text) {
  char* copy = static_cast<char*>(arena.allocate(text.size() + 1, 1));
  *std::ranges::copy(text, copy).out = '\0';
  return copy;
}

Site* SiteTable::FindPatched(uint64_t address) const {
  for (auto [at, end] = by_address_.equal_range(address); at != end; ++at) {
    if (at->second->module != nullptr && !at->second->is_imported()) return at->second;
  }
  return nullptr;
}

Site& SiteTable::Obtain(Module& module, std::string_view name, uint64_t address,
                        const Entry& entry) {
  for (auto [at, end] = by_address_.equal_range(address); at != end; ++at) {
    Site& site = *at->second;
    if (site.entry.style != entry.style || site.entry.nops != entry.nops ||
        site.entry.padding_distance != entry.padding_distance)
      continue;
    // Aliases share an entry, but each has slots of its own.
    if (site.name == name || (site.module != nullptr && !site.is_imported())) {
      site.module = &module;
      site.entry = entry;
      return site;
    }
  }
  Site& site = sites_.emplace_back(Site{
      CopyString(arena_, name), address, &module, entry, {}, std::pmr::vector<Cell*>(&arena_)});
  by_address_.emplace(address, &site);
  return site;
}

Cell& SiteTable::ObtainCell(Site& site, const Cell& wanted) {
  // The oldest, so that the same requests in the same order get the same cells.
  Cell** place = &site.cells;
  for (; *place != nullptr; place = &(*place)->next_of_site) {
    Cell& cell = **place;
    if (cell.link == nullptr && cell.hook == wanted.hook && cell.kind == wanted.kind &&
        cell.passing == wanted.passing && cell.copy == wanted.copy &&
        cell.effects == wanted.effects) {
      return cell;
    }
  }
  Cell* cell = *place = std::pmr::polymorphic_allocator<>(&arena_).new_object<Cell>(wanted);
  cell->run_ctx.func_name = site.name;
  cell->site = &site;
  return *cell;
}

void SiteTable::RemoveModule(const Module& module) {
  for (Site& site : sites_) {
    std::erase_if(site.slots, [&](const GotSlot& slot) { return slot.module == &module; });
    if (site.module != &module) continue;
    site.module = nullptr;
    site.slots.clear();
    site.hooks.clear();
  }
}

}  // namespace trampc::runtime
