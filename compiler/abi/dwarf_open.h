// Opens the DWARF of a file, wherever its parts lie.
#pragma once

#include <elfutils/libdwfl.h>

#include <memory>
#include <string>
#include <vector>

namespace trampc::c_abi {

struct DwarfModule {
  std::shared_ptr<void> owner;  // Of all the rest.
  Dwfl_Module* module = nullptr;
  Dwarf* dwarf = nullptr;
  Dwarf_Addr bias = 0;
};

// One for each member of an archive that has any DWARF. `debug_path` is empty unless the DWARF is
// in a file of its own. Throws Refusal.
std::vector<DwarfModule> OpenDwarfModules(const std::string& path, const std::string& debug_path);

}  // namespace trampc::c_abi
