// Finds out from a hook's machine code which arguments and results it can reach.
#pragma once

#include <cstdint>

#include "runtime/modules/module.h"

namespace trampc::runtime {

struct ContextUse {
  uint32_t words = 0;  // As HookEffects::used_words.
  bool may_write = false;
  bool is_seen_to_write = false;
};

// Follows `ctx` through the registers, on every path, and past calls that are not given it. Where
// it is stored or passed on, the hook may do anything to any word. `home` has the hook, or is null.
ContextUse FindContextUse(uint64_t hook, const Module* home);

}  // namespace trampc::runtime
