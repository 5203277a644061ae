// Trampolines that take their functions' own names, for LD_PRELOAD, and call the next definitions.
#pragma once

#include <string>
#include <vector>

#include "backend_x86/routine.h"

namespace trampc {

struct Interposed {
  Routine trampoline;   // Its symbol is the function's, and its body is NextDefinitionOf that.
  std::string version;  // Empty for none.
  // Callers that ask for no version go straight to this one. Empty if they run the hooks.
  std::string for_unversioned;
};

// A local routine that goes on to the next definition.
std::string NextDefinitionOf(const std::string& symbol);
// Does the interposer itself call or define it?
bool IsNeededByInterposer(const std::string& symbol);

std::string FormatInterposer(std::vector<Interposed> functions);
// For the linker's --version-script. It needs one if any function has a version.
std::string FormatVersionScript(const std::vector<Interposed>& functions);

}  // namespace trampc
