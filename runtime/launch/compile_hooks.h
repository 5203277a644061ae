// Turns a hook file into a shared library, or finds the one that an earlier run made.
#pragma once

#include <optional>
#include <string>

#include "runtime/launch/cache.h"
#include "runtime/launch/launch.h"

namespace trampc::runtime {

// The library's bytes, or nothing if the compiler has reported errors. `cache` may be null. Throws
// UsageError.
std::optional<std::string> CompileHooks(const LaunchOptions& options, const Cache* cache);

}  // namespace trampc::runtime
