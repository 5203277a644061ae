// The symbols that were stripped from a file, and kept in another.
#pragma once

#include <vector>

#include "compiler/audit/binary/elf_image.h"

namespace trampc::audit {

// Looks where gdb does, by build id and by debug link. Empty if there is no such file.
std::vector<Symbol> SymbolsOfDebugFile(const ElfImage& image);

}  // namespace trampc::audit
