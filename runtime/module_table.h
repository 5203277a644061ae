// The modules of the process, kept in step with the dynamic loader.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "runtime/module.h"

namespace trampc::runtime {

// Runs `action` under the loader's lock, so that no module is unmapped meanwhile. Everything that
// touches a module's memory runs in one. `action` must not call dlopen, dlsym or dladdr.
void WhileModulesStay(const std::function<void()>& action);

class ModuleTable {
 public:
  struct Changes {
    std::vector<Module*> added;  // Modules that have become part of the program.
    std::vector<std::unique_ptr<Module>> removed;
  };

  Changes Refresh();
  void SetHookFile(Module& module);

  // In the order of loading.
  const std::vector<Module*>& all() const { return all_; }
  Module* Containing(uint64_t address) const;

 private:
  struct Entry {
    std::unique_ptr<Module> module;
    uint64_t mark = 0;
  };

  // Returns the modules that it made part of the program.
  std::vector<Module*> AssignRoles();

  std::vector<Entry> entries_;
  std::vector<Module*> all_;
  uint64_t loads_seen_ = 0;
  uint64_t unloads_seen_ = 0;
  uint64_t last_mark_ = 0;
};

}  // namespace trampc::runtime
