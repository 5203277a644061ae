// Loads the hooks within a direct call of the program's functions. A far call costs more, and a far
// hook that has static data cannot be copied into a trampoline.
#pragma once

#include <string>

#include "runtime/base/address.h"

namespace trampc::runtime {

// As dlopen, in the program's namespace. `size` is the library's in memory. If `module` is empty,
// or the library cannot lie just below it, it lies wherever the loader likes.
void* LoadBelow(Range module, const std::string& path, uint64_t size);

}  // namespace trampc::runtime
