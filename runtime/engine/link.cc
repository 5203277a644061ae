#include "runtime/engine/link.h"

#include <unordered_map>

namespace trampc::runtime {

std::vector<HookedFunction> FunctionsOf(const tramp_link& link) {
  std::vector<HookedFunction> functions;
  std::unordered_map<uint64_t, size_t> imported;
  for (const bool is_imported : {true, false}) {
    for (const Cell* cell : link.cells) {
      const Site& site = *cell->site;
      if (site.is_imported() != is_imported) continue;
      const uint64_t misses = __atomic_load_n(&cell->misses, __ATOMIC_RELAXED);
      if (is_imported) imported.emplace(site.address, functions.size());
      if (!is_imported && imported.contains(site.address)) {
        functions[imported[site.address]].misses += misses;
      } else {
        functions.push_back({cell->run_ctx.func_name, site.address, misses});
      }
    }
  }
  return functions;
}

}  // namespace trampc::runtime
