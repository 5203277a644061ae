#include "runtime/modules/module_table.h"

#include <dlfcn.h>
#include <sys/mman.h>

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "runtime/base/front.h"

namespace trampc::runtime {

// The symbol has the type of the record's first version.
const r_debug_extended* FirstNamespace() {
  const r_debug* first = &_r_debug;
  asm("" : "+r"(first));
  return reinterpret_cast<const r_debug_extended*>(first);
}

const r_debug_extended* NextNamespace(const r_debug_extended* space) {
  return FirstNamespace()->base.r_version >= 2 ? space->r_next : nullptr;
}

ModuleTable::Changes ModuleTable::ReadLoadersLists() {
  Changes changes;
  std::vector<Module*> listed;
  std::unordered_set<uint64_t> seen;  // The loader itself is in every list.
  for (const r_debug_extended* space = FirstNamespace(); space != nullptr;
       space = NextNamespace(space)) {
    if (space->base.r_map == front->private_modules) continue;
    for (const link_map* loaded = space->base.r_map; loaded != nullptr; loaded = loaded->l_next) {
      if (loaded->l_ld == nullptr || !seen.insert(AddressOf(loaded->l_ld)).second) continue;
      std::unique_ptr<Module>& module = by_dynamic_section_[AddressOf(loaded->l_ld)];
      if (module == nullptr) {
        module = std::make_unique<Module>(*loaded, listed.empty());
        module->is_late = module->is_fresh = !all_.empty();
        module->space = space != FirstNamespace() ? space : nullptr;
        changes.added.push_back(module.get());
      }
      listed.push_back(module.get());
    }
  }
  for (const Module* module : std::exchange(all_, std::move(listed))) {
    if (!seen.contains(module->dynamic))
      changes.removed.push_back(std::move(by_dynamic_section_.extract(module->dynamic).mapped()));
  }
  return changes;
}

ModuleTable::Changes ModuleTable::DropUnmapped() {
  Changes changes;
  std::erase_if(all_, [&](const Module* module) {
    if (msync(At(AlignDown(module->dynamic, kPageSize)), kPageSize, MS_ASYNC) == 0) return false;
    changes.removed.push_back(std::move(by_dynamic_section_.extract(module->dynamic).mapped()));
    return true;
  });
  return changes;
}

std::vector<Module*> ModuleTable::NoticeRelocated() {
  std::vector<Module*> relocated;
  for (Module* module : all_) {
    // The loader lists a module before it relocates it, but finds it by address only afterwards.
    dl_find_object found;
    if (module->is_relocated || _dl_find_object(At(module->dynamic), &found) != 0) continue;
    module->is_relocated = true;
    relocated.push_back(module);
  }
  return relocated;
}

std::vector<Module*> ModuleTable::AssignRoles() {
  const auto is_ours = [](const Module* module) {
    return module->role == Module::Role::kHooks ||
           (!module->is_main && module->range.Contains(AddressOf(front)));
  };
  // The modules that those on `pending` need, directly or not, and those themselves.
  const auto closure = [&](std::vector<Module*> pending) {
    std::unordered_set<const Module*> reached(pending.begin(), pending.end());
    while (!pending.empty()) {
      const Module* module = pending.back();
      pending.pop_back();
      if (module->file == nullptr) continue;
      for (const std::string_view name : module->file->DynamicStrings(DT_NEEDED)) {
        for (Module* other : all_) {
          if (other->name == name && other->space == module->space && !is_ours(other) &&
              reached.insert(other).second) {
            pending.push_back(other);
          }
        }
      }
    }
    return reached;
  };

  std::vector<Module*> roots;
  std::ranges::copy_if(all_, std::back_inserter(roots), is_ours);
  const auto support = closure(std::move(roots));
  roots = all_;
  std::erase_if(roots, [&](const Module* module) { return support.contains(module); });
  const auto program = closure(std::move(roots));

  std::vector<Module*> joined;
  for (Module* module : all_) {
    if (module->role == Module::Role::kHooks) continue;
    const bool belongs = program.contains(module) && (module->is_relocated || !module->awaits_init);
    if (belongs && module->role != Module::Role::kProgram) joined.push_back(module);
    module->role = belongs ? Module::Role::kProgram : Module::Role::kSupport;
  }
  return joined;
}

Module* ModuleTable::Containing(uint64_t address) const {
  const auto found = std::ranges::find_if(
      all_, [&](const Module* module) { return module->range.Contains(address); });
  return found != all_.end() ? *found : nullptr;
}

}  // namespace trampc::runtime
