// Lets the unwinder in a module, whichever it is, find trampolines.
#pragma once

#include "runtime/modules/module.h"

namespace trampc::runtime {

// Every unwinder asks the loader where the code at an address keeps its tables, through
// _dl_find_object or dl_iterate_phdr. This sends those calls to the front, which also knows the
// trampolines. The module must have been relocated. Throws Failure.
void RedirectUnwinder(const Module& module);

}  // namespace trampc::runtime
