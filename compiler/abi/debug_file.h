// Finds the files that hold a program's DWARF, where gdb looks.
#pragma once

#include <memory>
#include <span>
#include <string>

struct Elf;

namespace trampc {

using ElfHandle = std::unique_ptr<Elf, int (*)(Elf*)>;

// Maps the file, and keeps no descriptor. Null if it cannot be read.
ElfHandle MapElf(const std::string& path);

// The separate debug file of the ELF file at `path`, by its build id or its debug link. Empty if
// there is none that belongs to it.
std::string FindDebugFile(const std::string& path);

// The file that dwz moved shared DWARF to. `name` may be relative to the folder of `user`.
std::string FindSharedDebugFile(std::span<const unsigned char> build_id, const std::string& name,
                                const std::string& user);

}  // namespace trampc
