// Which function each slot of a global offset table leads to.
#pragma once

#include <unordered_map>

#include "runtime/module_table.h"
#include "runtime/site.h"

namespace trampc::runtime {

// Where calls of an exported function end up, which for an IFUNC is its resolver's choice.
uint64_t AddressOfExport(const Module& module, const ElfFunction& function);

class Imports {
 public:
  struct Binding {
    GotSlot slot;
    Module* definer = nullptr;
    uint64_t function = 0;
  };

  // Null if nothing defines the function, or if only the loader can tell which definition applies.
  const Binding* Resolve(const ModuleTable& modules, const Module& importer,
                         const ElfImport& import);
  void RemoveModule(const Module& module);

 private:
  // By the slot's address. A slot that has been patched no longer says where it led.
  std::unordered_map<uint64_t, Binding> bindings_;
};

}  // namespace trampc::runtime
