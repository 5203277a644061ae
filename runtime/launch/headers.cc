#include "runtime/launch/headers.h"

// From //runtime:embedded.
extern "C" const char trampc_hooks_h[], trampc_hooks_h_end[];
extern "C" const char trampc_runtime_h[], trampc_runtime_h_end[];

namespace trampc::runtime {

std::string_view HooksHeader() { return {trampc_hooks_h, trampc_hooks_h_end}; }
std::string_view RuntimeHeader() { return {trampc_runtime_h, trampc_runtime_h_end}; }

void WriteHeaders(const CompilerDirectory& directory) {
  directory.Write("trampc/hooks.h", HooksHeader());
  directory.Write("trampc/runtime.h", RuntimeHeader());
}

}  // namespace trampc::runtime
