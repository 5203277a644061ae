#include "runtime/module_table.h"

#include <dlfcn.h>
#include <sys/auxv.h>

#include <algorithm>
#include <exception>
#include <unordered_set>

#include "runtime/text_patch.h"

namespace trampc::runtime {
namespace {

// The unused value of the entry that ends the dynamic section. A library that is unloaded and
// loaded again often has the same name and address; a mark left here tells the two apart.
uint64_t* MarkOf(const dl_phdr_info& info) {
  for (const Elf64_Phdr& header : std::span(info.dlpi_phdr, info.dlpi_phnum)) {
    if (header.p_type != PT_DYNAMIC) continue;
    auto* entry = At<Elf64_Dyn>(info.dlpi_addr + header.p_vaddr);
    while (entry->d_tag != DT_NULL) ++entry;
    return &entry->d_un.d_val;
  }
  return nullptr;
}

// The loader lists a module before it relocates it, but finds it by address only afterwards.
bool IsRelocated(const dl_phdr_info& info) {
  const std::span headers(info.dlpi_phdr, info.dlpi_phnum);
  const auto first = std::ranges::find(headers, uint32_t{PT_LOAD}, &Elf64_Phdr::p_type);
  dl_find_object found;
  return first != headers.end() &&
         _dl_find_object(At(info.dlpi_addr + first->p_vaddr), &found) == 0;
}

}  // namespace

void WhileModulesStay(const std::function<void()>& action) {
  struct Call {
    const std::function<void()>& action;
    std::exception_ptr error;
  } call{action, nullptr};
  dl_iterate_phdr(
      [](dl_phdr_info*, size_t, void* data) {
        Call& inner = *static_cast<Call*>(data);
        try {
          inner.action();
        } catch (...) {
          inner.error = std::current_exception();
        }
        return 1;
      },
      &call);
  if (call.error) std::rethrow_exception(call.error);
}

ModuleTable::Changes ModuleTable::Refresh() {
  std::vector<dl_phdr_info> loaded;
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t, void* data) {
        static_cast<std::vector<dl_phdr_info>*>(data)->push_back(*info);
        return 0;
      },
      &loaded);
  if (loaded[0].dlpi_adds == loads_seen_ && loaded[0].dlpi_subs == unloads_seen_) return {};
  const uint64_t loads = loaded[0].dlpi_adds;
  const uint64_t unloads = loaded[0].dlpi_subs;
  const bool is_complete = std::erase_if(loaded, std::not_fn(IsRelocated)) == 0;

  // First all that can fail, so that a failure leaves the table as it was.
  std::vector<Entry> entries(loaded.size());
  std::vector<Entry*> kept(loaded.size());
  TextPatch marks;
  for (size_t i = 0; i < loaded.size(); ++i) {
    uint64_t* mark = MarkOf(loaded[i]);
    const auto known = std::ranges::find_if(entries_, [&](const Entry& entry) {
      return entry.module->base == loaded[i].dlpi_addr &&
             (entry.mark == 0 || (mark != nullptr && *mark == entry.mark));
    });
    if (known != entries_.end()) {
      kept[i] = &*known;
      continue;
    }
    entries[i].module = std::make_unique<Module>(loaded[i]);
    Module& module = *entries[i].module;
    module.is_late = !entries_.empty();
    if (module.is_main || mark == nullptr || module.range.Contains(getauxval(AT_SYSINFO_EHDR))) {
      continue;
    }
    entries[i].mark = ++last_mark_;
    marks.SetWord(module, AddressOf(mark), last_mark_);
  }
  marks.Commit();

  Changes changes;
  all_.clear();
  for (size_t i = 0; i < loaded.size(); ++i) {
    if (kept[i] != nullptr) entries[i] = std::move(*kept[i]);
    all_.push_back(entries[i].module.get());
  }
  for (Entry& entry : entries_) {
    if (entry.module != nullptr) changes.removed.push_back(std::move(entry.module));
  }
  entries_ = std::move(entries);
  loads_seen_ = is_complete ? loads : 0;
  unloads_seen_ = unloads;
  changes.added = AssignRoles();
  return changes;
}

void ModuleTable::SetHookFile(Module& module) {
  module.role = Module::Role::kHooks;
  AssignRoles();
}

std::vector<Module*> ModuleTable::AssignRoles() {
  const auto is_ours = [](const Module* module) {
    return module->role == Module::Role::kHooks ||
           (!module->is_main && module->range.Contains(AddressOf(&MarkOf)));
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
          if (other->name == name && !is_ours(other) && reached.insert(other).second) {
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
    const bool belongs = program.contains(module);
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
