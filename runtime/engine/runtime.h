// The state behind the C API: which hook is on which function.
#pragma once

#include <list>
#include <set>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "runtime/code/copied_hook.h"
#include "runtime/code/image_store.h"
#include "runtime/find/finder.h"
#include "runtime/find/signatures.h"

struct tramp_link {
  tramp_kind kind = TRAMP_FENTRY;
  trampc::runtime::Pattern pattern;  // Empty if it was given an address, or is being detached.
  uint64_t hook = 0;
  trampc::runtime::HookEffects effects;
  const trampc::runtime::CopiedHook* copy = nullptr;
  uint64_t cookie = 0;
  const trampc::Signature* signature = nullptr;
  std::vector<trampc::runtime::Cell*> cells;
  uint64_t misses_in_unloaded = 0;
  bool is_required = false;        // It is being attached, and fails unless its name gets the hook.
  uint8_t* has_matched = nullptr;  // If not null, it is set when the link gets another function.
  std::list<tramp_link>::iterator self;
};

namespace trampc::runtime {

// Reached only through WithRuntime. Its functions throw Failure.
class Runtime {
 public:
  // These two catch up with the loader. The first follows a change of its lists.
  void TakeUp(ModuleTable::Changes changes);
  void TakeUpRelocated();

  void Attach(std::span<const tramp_request> requests, tramp_link** links);
  // The two halves of a detach. Between them, with the lock released, the cells, which are sorted,
  // are drained.
  std::vector<const Cell*> SwitchOff(std::span<tramp_link* const> links);
  void Free(std::span<tramp_link* const> links);

  ModuleTable& modules() { return modules_; }
  Signatures& signatures() { return signatures_; }
  ImageStore& images() { return images_; }
  Warnings& warnings() { return warnings_; }

 private:
  // Hooks that have been added to their sites, but are not on yet.
  struct Batch {
    std::vector<Cell*> cells;
    std::vector<Site*> sites;
    std::unordered_map<uint64_t, const tramp_link*> first_of_hook;
    // These wait for the requests that name the other spelling itself.
    std::vector<std::pair<tramp_link*, Match>> other_spellings;
  };

  Finder finder() { return {modules_, sites_, imports_, warnings_}; }
  void AddRequest(const tramp_request& request, tramp_link& link, Batch& batch);
  // Returns how many of `matches` have the hook now. The others are warned of, or if `must` thrown.
  size_t AddMatches(tramp_link& link, std::span<const Match> matches, bool must, Batch& batch);
  void AddOtherSpellings(Batch& batch);
  void AddHook(tramp_link& link, const Match& match, Batch& batch,
               const Passing* passing = nullptr);
  void RemoveLastHook(Cell& cell);
  void Commit(Batch& batch);
  void RollBack(Batch& batch);
  void TakeUpAll(std::span<Module* const> relocated);
  void HookNewModules(std::span<Module* const> added);
  void RemoveModule(const Module& module);

  ModuleTable modules_;
  SiteTable sites_;
  Imports imports_;
  Warnings warnings_;
  Signatures signatures_{warnings_};
  ImageStore images_;
  std::set<CopiedHook> copies_;
  std::list<tramp_link> links_;
  uint64_t last_serial_ = 0;
};

}  // namespace trampc::runtime
