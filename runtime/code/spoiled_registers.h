// Reads all the code that a routine can run, with what it calls.
#pragma once

#include <cstdint>
#include <optional>
#include <set>

#include "runtime/base/records.h"

namespace trampc::runtime {

// The address of each instruction. Nothing if a call or a jump is indirect, or the code very long.
std::optional<std::set<uint64_t>> CodeReachedFrom(uint64_t routine);

// Those that the code writes; or all, if it cannot be read to its end.
RegisterSet RegistersSpoiledBy(uint64_t routine);

}  // namespace trampc::runtime
