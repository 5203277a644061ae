#include "runtime/front/lookups.h"

#include <cstddef>

// gdb dictates these names and layouts. They stay local, so that each JIT in a process has its own.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {
struct jit_code_entry {
  jit_code_entry* next;
  jit_code_entry* previous;
  const uint8_t* object;
  uint64_t size;
};

struct jit_descriptor {
  uint32_t version;
  uint32_t action;
  jit_code_entry* relevant;
  jit_code_entry* first;
};

__attribute__((used)) static jit_descriptor descriptor asm("__jit_debug_descriptor") = {
    1, 0, nullptr, nullptr};

static void RegisterCode() asm("__jit_debug_register_code");
__attribute__((used, noinline)) static void RegisterCode() { asm volatile("" ::: "memory"); }
}
// NOLINTEND(bugprone-reserved-identifier)

namespace trampc::runtime {
namespace {

const UnwindArea* areas;

const UnwindArea* FirstArea() { return __atomic_load_n(&areas, __ATOMIC_ACQUIRE); }

void AddUnwindArea(UnwindArea* area) {
  area->next = areas;
  __atomic_store_n(&areas, area, __ATOMIC_RELEASE);
}

const UnwindArea* AreaAround(uint64_t address) {
  const UnwindArea* area = FirstArea();
  while (area != nullptr && address - area->code.p_vaddr >= area->code.p_memsz) area = area->next;
  return area;
}

int FindObject(void* address, dl_find_object* found) {
  if (_dl_find_object(address, found) == 0) return 0;
  const UnwindArea* area = AreaAround(AddressOf(address));
  if (area == nullptr) return -1;
  // Some callers read the library's name, so they get this one's.
  _dl_find_object(static_cast<void*>(&areas), found);
  found->dlfo_map_start = At(area->code.p_vaddr);
  found->dlfo_map_end = At(area->code.p_vaddr + area->code.p_memsz);
  found->dlfo_eh_frame = At(area->index.p_vaddr);
  return 0;
}

int IterateModules(ModuleVisitor visit, void* data) {
  int result = dl_iterate_phdr(visit, data);
  for (const UnwindArea* area = FirstArea(); area != nullptr && result == 0; area = area->next) {
    dl_phdr_info info{.dlpi_name = "", .dlpi_phdr = &area->code, .dlpi_phnum = 2};
    // The short form, which says nothing of loads and unloads, and so keeps out of caches.
    result = visit(&info, offsetof(dl_phdr_info, dlpi_adds), data);
  }
  return result;
}

void AnnounceToGdb(void* entry_memory, const uint8_t* object, uint64_t size) {
  constexpr uint32_t kRegisterAction = 1;
  auto* entry = static_cast<jit_code_entry*>(entry_memory);
  *entry = {descriptor.first, nullptr, object, size};
  if (descriptor.first != nullptr) descriptor.first->previous = entry;
  descriptor.first = descriptor.relevant = entry;
  descriptor.action = kRegisterAction;
  RegisterCode();
}

static_assert(sizeof(jit_code_entry) == kGdbEntrySize);

}  // namespace

bool IsGeneratedCode(uint64_t address) { return AreaAround(address) != nullptr; }

void DescribeLookups(Front& described) {
  described.find_object = FindObject;
  described.iterate_modules = IterateModules;
  described.add_unwind_area = AddUnwindArea;
  described.announce_to_gdb = AnnounceToGdb;
}

}  // namespace trampc::runtime
