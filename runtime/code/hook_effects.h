// Finds out from a hook's machine code which saves a trampoline can leave out.
#pragma once

#include <cstdint>

#include "runtime/base/records.h"

namespace trampc::runtime {

// Follows every path from `hook` to its returns. A call, an indirect jump, a system call or a very
// long function means that it may do anything.
HookEffects AnalyzeHook(uint64_t hook);

// Whether every path overwrites the hook's argument before it could read it or pass it on.
bool IgnoresContext(uint64_t hook);

}  // namespace trampc::runtime
