// The functions that are, or have been, hooked.
#pragma once

#include <deque>
#include <memory_resource>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "runtime/base/records.h"
#include "runtime/modules/module.h"
#include "runtime/patch/entry.h"

namespace trampc::runtime {

struct GotSlot {
  const Module* module;
  uint64_t address;
  uint64_t original;
  bool is_data;  // The program may change it.
};

// A way into a function: its entry, or the slots through which other files call one of its names.
struct Site {
  bool is_imported() const { return entry.style == Entry::Style::kNone; }
  // Where a call goes on once this site's hooks have run.
  uint64_t body() const;

  const char* name = nullptr;
  uint64_t address = 0;
  Module* module = nullptr;  // Null while the function's library is unloaded.
  Entry entry;
  std::vector<GotSlot> slots;     // If it has no entry.
  std::pmr::vector<Cell*> hooks;  // In the order attached.
  Cell* cells = nullptr;          // All that it has ever had, and likewise its images.
  Image* images = nullptr;
  uint64_t moved_code = 0;
  bool is_redirected = false;
  // Where names share one routine, each has a site that passes by the hooks of the routine's entry.
  Site* routine = nullptr;
  std::vector<Site*> named_sites;
};

// Memory that is never given back. It also keeps small records from pinning pages of the heap.
using Arena = std::pmr::monotonic_buffer_resource;

const char* CopyString(Arena& arena, std::string_view text);

class SiteTable {
 public:
  // The site that patches the entry at `address`, unless the function's own code is there now.
  Site* FindPatched(uint64_t address) const;
  // Those of them that have hooks.
  std::vector<Site*> HookedEntries();
  Site& Obtain(Module& module, std::string_view name, uint64_t address, const Entry& entry);

  // A free cell of `site` that is like `wanted`, so that its images serve again, or else a new one.
  Cell& ObtainCell(Site& site, std::string_view name, const Cell& wanted);

  // Forgets all that lies in `module`, without touching its memory.
  void RemoveModule(const Module& module);

 private:
  Arena arena_;
  std::pmr::deque<Site> sites_{&arena_};
  std::pmr::unordered_multimap<uint64_t, Site*> by_address_{&arena_};
};

}  // namespace trampc::runtime
