// Routines as source for the GNU and LLVM assemblers, which make of it the bytes that xbyak made.
#pragma once

#include <span>
#include <string>

#include "backend_x86/routine.h"

namespace trampc {

// The directive that goes before a routine.
std::string FormatAssemblySection(const Routine& routine);

// Each instruction is commented with the slot that it names and its line in the spec.
std::string FormatAssembly(const Routine& routine, const Instance& instance);

// The CET and stack notes that end a file of these routines.
std::string FormatAssemblyNotes(std::span<const Routine> routines);

}  // namespace trampc
