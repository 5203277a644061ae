// Routines as a relocatable ELF object, with unwind data and the CET and stack notes.
#pragma once

#include <span>
#include <string>

#include "backend_x86/elf_builder.h"
#include "backend_x86/routine.h"

namespace trampc {

// The routines have different symbols.
ElfBuilder BuildElfObject(std::span<const Routine> routines);
inline std::string FormatElfObject(std::span<const Routine> routines) {
  return BuildElfObject(routines).Write();
}

// An object for each routine, so that a linker takes only those that something calls.
std::string FormatArchive(std::span<const Routine> routines);

}  // namespace trampc
