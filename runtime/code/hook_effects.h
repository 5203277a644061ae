// Finds out from a hook's machine code which saves a trampoline can leave out.
#pragma once

#include <cstdint>

#include "runtime/base/records.h"
#include "runtime/modules/module.h"

namespace trampc::runtime {

// Follows every path from `hook` to its returns. A call, an indirect jump, a system call or a very
// long function means that it may write errno, use vectors and read below `ctx`.
HookEffects AnalyzeHook(uint64_t hook, const Module* home = nullptr);

}  // namespace trampc::runtime
