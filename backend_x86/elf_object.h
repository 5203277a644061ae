// Routines as a relocatable ELF object, with unwind data and the CET and stack notes.
#pragma once

#include <span>
#include <string>

#include "backend_x86/routine.h"

namespace trampc {

// The routines have different symbols.
std::string FormatElfObject(std::span<const Routine> routines);

}  // namespace trampc
