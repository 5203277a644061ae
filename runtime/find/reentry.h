// The C library calls some of its own functions in the middle of work that a hook must not enter
// again.
#pragma once

#include <cstdint>
#include <string_view>

#include "runtime/modules/module.h"

namespace trampc::runtime {

// An import that the hook calls, and from within which the C library calls `function`: as malloc
// calls mmap with its lock held. Empty if there is none of the few that are known. `home` has the
// hook.
std::string_view FindReentry(std::string_view function, Module& home, uint64_t hook);

}  // namespace trampc::runtime
