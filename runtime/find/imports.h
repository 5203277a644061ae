// Which function each slot of a global offset table leads to.
#pragma once

#include <unordered_map>

#include "runtime/find/libc_spellings.h"
#include "runtime/modules/module_table.h"
#include "runtime/patch/site.h"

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
  // The imports that may be other spellings of functions of the C library.
  const std::vector<std::pair<const ElfImport*, Spelling>>& SpellingsIn(const Module& importer);
  // The slots through which the module calls an IFUNC of its own.
  std::vector<GotSlot> OwnSlots(Module& module, const ElfFunction& function);
  // The exports that lead to the routine at `address`. Until the module is relocated, no IFUNC
  // does.
  std::span<const ElfFunction* const> ExportsOf(const Module& module, uint64_t address);
  void RemoveModule(const Module& module);

 private:
  struct Routines {
    bool has_indirect = false;
    std::unordered_map<uint64_t, std::vector<const ElfFunction*>> exports;
  };

  std::unordered_map<const Module*, Routines> routines_;
  // By the slot's address. A slot that has been patched no longer says where it led.
  std::unordered_map<uint64_t, Binding> bindings_;
  std::unordered_map<const Module*, std::vector<std::pair<const ElfImport*, Spelling>>> spellings_;
};

}  // namespace trampc::runtime
