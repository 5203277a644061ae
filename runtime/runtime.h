// The state behind the C API: which hook is on which function.
#pragma once

#include <list>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "runtime/finder.h"
#include "runtime/image_store.h"
#include "runtime/signatures.h"

struct tramp_link {
  tramp_kind kind = TRAMP_FENTRY;
  trampc::runtime::Pattern pattern;  // Empty if it was given an address, or is being detached.
  uint64_t hook = 0;
  trampc::runtime::HookEffects effects;
  uint64_t cookie = 0;
  const trampc::Signature* signature = nullptr;
  std::vector<trampc::runtime::Cell*> cells;
  uint64_t misses_in_unloaded = 0;
  std::list<tramp_link>::iterator self;
};

namespace trampc::runtime {

// Reached only through WithRuntime. Its functions throw Failure.
class Runtime {
 public:
  // Catches up with the loader. `is_fresh`: the new modules have run none of their code yet.
  void Refresh(bool is_fresh);

  void Attach(std::span<const tramp_request> requests, tramp_link** links);
  // The two halves of a detach. Between them, with the lock released, the cells are drained.
  std::vector<const Cell*> SwitchOff(std::span<tramp_link* const> links);
  void Free(std::span<tramp_link* const> links);

  ModuleTable& modules() { return modules_; }
  Signatures& signatures() { return signatures_; }
  ImageStore& images() { return images_; }
  std::vector<std::string>& warnings() { return warnings_; }

 private:
  // Hooks that have been added to their sites, but are not on yet.
  struct Batch {
    std::vector<Cell*> cells;
    std::vector<Site*> sites;
    std::unordered_map<uint64_t, HookEffects> effects;
  };

  Finder finder() { return {modules_, sites_, imports_, warnings_}; }
  void AddRequest(const tramp_request& request, tramp_link& link, Batch& batch);
  // Returns how many of `matches` have the hook now. The others are warned of, or if `must` thrown.
  size_t AddMatches(tramp_link& link, std::span<const Match> matches, bool must, Batch& batch);
  void AddHook(tramp_link& link, const Match& match, Batch& batch);
  void RemoveLastHook(Cell& cell);
  void Commit(Batch& batch);
  void RollBack(Batch& batch);
  void RemoveModule(const Module& module);

  ModuleTable modules_;
  SiteTable sites_;
  Imports imports_;
  std::vector<std::string> warnings_;
  Signatures signatures_{warnings_};
  ImageStore images_;
  std::list<tramp_link> links_;
  uint64_t last_serial_ = 0;
};

}  // namespace trampc::runtime
