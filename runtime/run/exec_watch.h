// Hooks of the runtime's own on the C library's ways to start another program. They say when that
// ends the user's hooks, or else see to it that those follow.
#pragma once

#include "runtime/engine/runtime.h"
#include "runtime/run/environment.h"

namespace trampc::runtime {

// `handover` must last. Throws Failure.
void WatchExec(Runtime& runtime, const Handover& handover);

}  // namespace trampc::runtime
