// Waits for other threads to leave hooks that have been switched off.
#pragma once

#include <vector>

#include "runtime/records.h"

namespace trampc::runtime {

// Returns once no other thread is in, or about to enter, the hook of any of `cells`. A negative
// timeout is none. Throws Failure.
void Drain(std::vector<const Cell*> cells, int timeout_ms);

// Makes every thread of the process pass a memory barrier and refetch its instructions.
void SynchronizeCores();

}  // namespace trampc::runtime
