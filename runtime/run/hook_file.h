// What the SEC() annotations of a compiled hook file ask for.
#pragma once

#include <string>
#include <vector>

#include "runtime/find/pattern.h"
#include "runtime/include/trampc/runtime.h"
#include "runtime/modules/module.h"

namespace trampc::runtime {

struct HookFile {
  struct Hook {
    const char* section;
    const char* name;
    tramp_request request;
  };
  struct Prototype {
    const char* text;
    const char*
        expanded;  // With the file's macros expanded. Null in a file built with an older header.
  };
  using RecordHook = void (*)(tramp_record*);

  // All in the order of the source. The strings belong to the module.
  std::vector<Hook> hooks;
  std::vector<RecordHook> record_start;
  std::vector<RecordHook> record_end;
  std::vector<Prototype> prototypes;
};

// The functions that its hooks name, before it is loaded.
std::vector<Pattern> PatternsOf(const ElfFile& file);

// Throws Failure.
HookFile ReadHookFile(Module& module);

}  // namespace trampc::runtime
