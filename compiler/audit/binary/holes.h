// ELF's relocations -> the holes of some code.
#pragma once

#include "compiler/audit/binary/address_book.h"

namespace trampc::audit {

// `code` is part of that section of an object. Throws InputError if it ends inside a hole.
std::vector<Hole> ReadHoles(const ElfImage& image, const Section& section, const MachineCode& code);

}  // namespace trampc::audit
