// One change to the hooks of any number of functions. It takes effect whole, or not at all.
#pragma once

#include <set>
#include <span>
#include <unordered_map>
#include <vector>

#include "runtime/code/copied_hook.h"
#include "runtime/code/image_store.h"
#include "runtime/code/landings.h"
#include "runtime/engine/link.h"

namespace trampc::runtime {

// What lasts from one batch to the next.
struct Tables {
  Finder finder() { return {modules, sites, imports, planner, warnings}; }

  ModuleTable modules;
  SiteTable sites;
  Imports imports;
  Landings landings;
  Planner planner{[this](Range window, const Module&, uint64_t function) {
    return landings.Find(window, function);
  }};
  Warnings warnings;
  Signatures signatures{warnings};
  ImageStore images;
  std::set<CopiedHook> copies;
  uint64_t last_serial = 0;
  bool has_had_raw_exit = false;
};

// Its functions throw Failure. Unless Commit has returned, its destructor takes the new hooks back.
class Batch {
 public:
  explicit Batch(Tables& tables) : tables_(tables) {}
  ~Batch();
  Batch(const Batch&) = delete;
  Batch& operator=(const Batch&) = delete;

  const tramp_link::ReadHook& Read(tramp_link& link, uint64_t hook);
  // Returns how many of `matches` have the hook now. The others are warned of, or if `must` thrown.
  size_t Add(tramp_link& link, std::span<const Match> matches, bool must);
  // Gives each name of the code at `entry` a site of its own, with its slots in `where`.
  void SetNamesApart(Site& entry, std::span<Module* const> where);
  // For a site that has lost a hook.
  void Touch(Site& site) { sites_.push_back(&site); }
  // Returns how many hooks it has switched on.
  size_t Commit();

 private:
  Site& ObtainSite(const Match& match);
  void AddHook(tramp_link& link, const Match& match);
  void AddCell(Site& site, std::string_view name, const Cell& wanted);
  void AddRaw(Site& site, const Match& match, Cell wanted);
  void AddTyped(Site& site, const Match& match, Cell wanted);
  void AddYielding();
  void WarnOfStackScanners();
  void RequireOutsideFront(const Match& match);

  Tables& tables_;
  std::vector<Cell*> cells_;  // They have been added to their sites, but are not on yet.
  std::vector<Site*> sites_;
  std::unordered_map<uint64_t, tramp_link::ReadHook> read_hooks_;
  // These wait for the requests that they may yield to.
  std::vector<std::pair<tramp_link*, Match>> yielding_;
};

}  // namespace trampc::runtime
