// What one request has attached.
#pragma once

#include <list>
#include <vector>

#include "runtime/base/records.h"
#include "runtime/find/finder.h"

struct tramp_link {
  tramp_choice choice{};  // For every function, unless `choose` changes it.
  void (*choose)(const tramp_function*, tramp_choice*) = nullptr;
  bool wants_types = false;
  trampc::runtime::Pattern pattern;  // Empty if it was given an address, or is being detached.
  trampc::runtime::Finder::Ways ways = trampc::runtime::Finder::Ways::kAny;
  const trampc::Signature* signature = nullptr;
  // The hook's code is read once, before a patch of the runtime's can hide it.
  struct ReadHook {
    uint64_t address = 0;
    trampc::runtime::HookEffects effects;
    const trampc::runtime::CopiedHook* copy = nullptr;
  };
  std::vector<ReadHook> read_hooks;
  std::vector<trampc::runtime::Cell*> cells;
  uint64_t misses_in_unloaded = 0;
  bool is_required = false;        // It is being attached, and fails unless its name gets the hook.
  uint8_t* has_matched = nullptr;  // If not null, it is set when the link gets another function.
  std::list<tramp_link>::iterator self;
};

namespace trampc::runtime {

struct HookedFunction {
  const char* name;
  uint64_t address;
  uint64_t misses;
};

// A function that has both its entry and slots hooked counts once, under the names of the slots.
std::vector<HookedFunction> FunctionsOf(const tramp_link& link);

}  // namespace trampc::runtime
