// The modules of the process, in every link namespace but the engine's.
#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "runtime/modules/module.h"

namespace trampc::runtime {

// The loader's record of each namespace, the program's first.
const r_debug_extended* FirstNamespace();
const r_debug_extended* NextNamespace(const r_debug_extended* space);

class ModuleTable {
 public:
  struct Changes {
    std::vector<Module*> added;
    std::vector<std::unique_ptr<Module>> removed;
  };

  // Only while the loader's lock is held, or before there are threads. It must be called after each
  // unload, since the next library may get the same addresses.
  Changes ReadLoadersLists();
  // For a child that was forked in the middle of an unload.
  Changes DropUnmapped();
  // The modules that the loader has relocated since this was last called.
  std::vector<Module*> NoticeRelocated();
  // Returns the modules that it made part of the program.
  std::vector<Module*> AssignRoles();

  // In the order of loading.
  const std::vector<Module*>& all() const { return all_; }
  Module* Containing(uint64_t address) const;

 private:
  std::unordered_map<uint64_t, std::unique_ptr<Module>> by_dynamic_section_;
  std::vector<Module*> all_;
};

}  // namespace trampc::runtime
