// Waits for other threads to leave hooks that have been switched off.
#pragma once

#include <span>

#include "runtime/base/records.h"

namespace trampc::runtime {

struct Drained {
  const char* failed_call = nullptr;  // A system call, which set `error`.
  int error = 0;
  const Cell* running = nullptr;  // When the time was up, in `thread`.
  int thread = 0;
};

// Returns once no other thread is in, or about to enter, the hook of any of `cells`, which are
// sorted. A negative timeout is none. It runs without the runtime's lock, so it allocates nothing.
Drained Drain(std::span<const Cell* const> cells, int timeout_ms);

// Throws Failure unless the drain succeeded.
void RequireDrained(const Drained& drained, int timeout_ms);

}  // namespace trampc::runtime
