// Hears of every library that is loaded or unloaded, by whatever route, and exports nothing.
//
// The loader calls an empty function, for debuggers, before and after it changes its lists. Those
// calls are redirected; the function itself is left for gdb's breakpoint. But at that moment a new
// library may not be relocated yet. So its DT_INIT is redirected too, until the loader has used it.
#pragma once

#include "runtime/modules/module_table.h"

namespace trampc::runtime {

struct LoaderListener {
  // Both are called with the loader's lock held, on the thread that loads.
  void (*on_lists)();
  void (*before_constructors)(const Module& module, uint64_t original_init);
};

// Only while the loader's lock is held, or before there are threads. Throws Failure.
void WatchLoader(const ModuleTable& modules, LoaderListener listener);

// Whether some namespace is in that state, such as RT_DELETE.
bool IsLoaderIn(int state);

// Sets the module's `awaits_init`, if it has a DT_INIT. Only within `on_lists`.
void WatchInit(Module& module);
// Throws Failure.
void RestoreInit(const Module& module, uint64_t original);
void ForgetInit(const Module& module);

}  // namespace trampc::runtime
