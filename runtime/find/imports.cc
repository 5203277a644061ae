#include "runtime/find/imports.h"

namespace trampc::runtime {
namespace {

// What the loader will bind a lazy slot to, or 0. dlsym cannot be asked: it takes a lock out of
// order, searches the runtime's scope, and may answer with a stub of the program.
uint64_t Predict(const ModuleTable& modules, const Module& importer, const ElfImport& import) {
  uint64_t first = 0;
  for (Module* module : modules.all()) {
    if (module->file == nullptr || module->role == Module::Role::kHooks || !module->is_relocated ||
        module->space != importer.space)
      continue;
    const ElfFunction* function = module->file->Export(import.name, import.version);
    if (function == nullptr) continue;
    if (first == 0) {
      first = AddressOfExport(*module, *function);
    } else if (module->is_late && importer.is_late) {
      return 0;  // It depends on the flags that dlopen was given.
    }
  }
  return first;
}

}  // namespace

uint64_t AddressOfExport(const Module& module, const ElfFunction& function) {
  const uint64_t address = module.base + function.address;
  return function.is_indirect ? At<uint64_t()>(address)() : address;
}

const Imports::Binding* Imports::Resolve(const ModuleTable& modules, const Module& importer,
                                         const ElfImport& import) {
  const uint64_t slot = importer.base + import.slot;
  if (const auto known = bindings_.find(slot); known != bindings_.end()) return &known->second;

  const uint64_t value = __atomic_load_n(At<uint64_t>(slot), __ATOMIC_RELAXED);
  const ElfFunction* own = importer.file->Export(import.name, import.version);
  const bool is_lazy = !import.is_data && importer.range.Contains(value) &&
                       (own == nullptr || value != importer.base + own->address);
  const uint64_t function = is_lazy ? Predict(modules, importer, import) : value;
  Module* definer = modules.Containing(function);
  if (definer == nullptr) return nullptr;
  if (import.is_data) {
    // The program may have stored another function there.
    const ElfFunction* named =
        definer->file != nullptr ? definer->file->Export(import.name, import.version) : nullptr;
    if (named == nullptr || AddressOfExport(*definer, *named) != function) return nullptr;
  }
  return &bindings_
              .emplace(slot, Binding{{&importer, slot, value, import.is_data}, definer, function})
              .first->second;
}

const std::vector<std::pair<const ElfImport*, Spelling>>& Imports::SpellingsIn(
    const Module& importer) {
  const auto [known, is_new] = spellings_.try_emplace(&importer);
  if (!is_new) return known->second;
  for (const ElfImport& import : importer.file->Imports()) {
    if (import.name.starts_with("_Z")) continue;
    for (const Spelling& spelling : ReadLibcSpellings(import.name))
      known->second.emplace_back(&import, spelling);
  }
  return known->second;
}

std::vector<GotSlot> Imports::OwnSlots(Module& module, const ElfFunction& function) {
  std::vector<GotSlot> slots;
  for (const uint64_t slot : module.file->SlotsOfResolver(function.address))
    slots.push_back({&module, module.base + slot, AddressOfExport(module, function), true});
  return slots;
}

std::span<const ElfFunction* const> Imports::ExportsOf(const Module& module, uint64_t address) {
  if (module.file == nullptr) return {};
  const auto [known, is_new] = routines_.try_emplace(&module);
  Routines& routines = known->second;
  if (is_new || routines.has_indirect != module.is_relocated) {
    routines = {module.is_relocated};
    for (const ElfFunction& function : module.file->Exports()) {
      if (!function.is_indirect || module.is_relocated)
        routines.exports[AddressOfExport(module, function)].push_back(&function);
    }
  }
  const auto found = routines.exports.find(address);
  if (found == routines.exports.end()) return {};
  return found->second;
}

void Imports::RemoveModule(const Module& module) {
  routines_.erase(&module);
  spellings_.erase(&module);
  std::erase_if(bindings_, [&](const auto& entry) {
    return entry.second.slot.module == &module || entry.second.definer == &module;
  });
}

}  // namespace trampc::runtime
