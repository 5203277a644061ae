// What the SEC() annotations of a compiled hook file ask for.
#pragma once

#include <string>
#include <vector>

#include "runtime/include/trampc/runtime.h"
#include "runtime/module.h"

namespace trampc::runtime {

struct HookFile {
  struct Hook {
    const char* section;
    const char* name;
    tramp_request request;
  };
  using RecordHook = void (*)(tramp_record*);

  // All in the order of the source. The strings belong to the module.
  std::vector<Hook> hooks;
  std::vector<RecordHook> record_start;
  std::vector<RecordHook> record_end;
  std::vector<const char*> prototypes;
};

// Throws Failure.
HookFile ReadHookFile(Module& module);

}  // namespace trampc::runtime
