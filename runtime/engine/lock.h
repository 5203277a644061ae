// The engine's one lock, and what keeps it usable across fork.
#pragma once

#include <cstdint>

namespace trampc::runtime {

// `after_fork` runs in each child, before any other work. Its argument says whether a thread that
// is now gone was unloading libraries.
void StartLock(void (*after_fork)(bool was_unloading));

// Runs `work(argument)` with the lock, on the private stack and with signals held. Returns null, or
// why it could not. The loader's locks come before this one, so `work` must take none.
const char* Locked(void (*work)(void*), void* argument);

// Only with the lock. While this thread unmaps libraries, and has yet to say which, others wait.
void SetUnloading(bool is_unloading);
bool IsUnloading();

}  // namespace trampc::runtime
