#include "runtime/engine/loader_watch.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "runtime/base/failure.h"
#include "runtime/code/code_memory.h"
#include "runtime/patch/text_patch.h"

namespace trampc::runtime {
namespace {

constexpr size_t kBranchSize = 5;

// The loader's lock guards all of these.
LoaderListener loader_listener;
void (*next_listener)();
struct AwaitedInit {
  const Module* module = nullptr;
  uint64_t original = 0;
};
std::array<AwaitedInit, 256> awaited;

void OnLists() {
  next_listener();
  loader_listener.on_lists();
}

uint64_t TargetOfBranch(uint64_t address, const void* bytes) {
  int32_t distance = 0;
  std::memcpy(&distance, static_cast<const char*>(bytes) + 1, sizeof distance);
  return address + kBranchSize + distance;
}

// In the file, since another copy of this runtime may have redirected them already.
std::vector<uint64_t> FindBranchesTo(uint64_t function, const Module& loader) {
  std::vector<uint64_t> branches;
  for (const Elf64_Phdr& header : loader.headers) {
    if (header.p_type != PT_LOAD || (header.p_flags & PF_X) == 0) continue;
    const uint8_t* code = loader.file != nullptr
                              ? At(AddressOf(loader.file->bytes().data()) + header.p_offset)
                              : At(loader.base + header.p_vaddr);
    for (uint64_t at = 0; at + kBranchSize <= header.p_filesz; ++at) {
      const uint64_t address = loader.base + header.p_vaddr + at;
      if ((code[at] == 0xe8 || code[at] == 0xe9) && TargetOfBranch(address, code + at) == function)
        branches.push_back(address);
    }
  }
  return branches;
}

void RunInit(size_t slot, int argc, char** argv, char** environment) {
  const auto [module, original] = std::exchange(awaited[slot], {});
  loader_listener.before_constructors(*module, original);
  At<void(int, char**, char**)>(module->base + original)(argc, argv, environment);
}

// The loader does not say whose DT_INIT it is calling, so each slot has a function of its own.
template <size_t... kSlots>
constexpr auto InitsOf(std::index_sequence<kSlots...> /*slots*/) {
  return std::array<void (*)(int, char**, char**), sizeof...(kSlots)>{
      [](int argc, char** argv, char** environment) {
        RunInit(kSlots, argc, argv, environment);
      }...};
}

}  // namespace

void WatchLoader(const ModuleTable& modules, LoaderListener listener) {
  const uint64_t function = FirstNamespace()->base.r_brk;
  const Module* loader = modules.Containing(function);
  const std::vector<uint64_t> branches =
      loader != nullptr ? FindBranchesTo(function, *loader) : std::vector<uint64_t>();
  if (branches.empty())
    throw Failure(TRAMP_SYSTEM, "the runtime cannot follow this dynamic loader");
  loader_listener = listener;
  next_listener = At<void()>(TargetOfBranch(branches[0], At(branches[0])));

  // The engine may lie out of a branch's reach.
  const Range page = ReserveNear(loader->range, kPageSize);
  FillWithCode(page.start, FarJump(AddressOf(&OnLists)));

  TextPatch patch;
  for (const uint64_t branch : branches) {
    const auto distance = static_cast<int32_t>(page.start - (branch + kBranchSize));
    patch.Set(*loader, TextPatch::kSecond, branch + 1,
              std::bit_cast<std::array<uint8_t, 4>>(distance));
  }
  patch.Commit();
}

bool IsLoaderIn(int state) {
  for (const r_debug_extended* space = FirstNamespace(); space != nullptr;
       space = NextNamespace(space)) {
    if (space->base.r_state == state) return true;
  }
  return false;
}

void WatchInit(Module& module) {
  static constexpr auto kInits = InitsOf(std::make_index_sequence<awaited.size()>());
  Elf64_Dyn* const entry = module.DynamicEntry(DT_INIT);
  auto* const slot = std::ranges::find(awaited, nullptr, &AwaitedInit::module);
  if (entry == nullptr || slot == awaited.end()) return;
  // The section is writable until the module is relocated, if it ever is.
  if (!module.IsWritableAtFirst(AddressOf(entry))) return;
  *slot = {&module, std::exchange(entry->d_un.d_ptr,
                                  AddressOf(kInits[slot - awaited.begin()]) - module.base)};
  module.awaits_init = true;
}

void RestoreInit(const Module& module, uint64_t original) {
  TextPatch patch;
  patch.SetWord(module, AddressOf(&module.DynamicEntry(DT_INIT)->d_un.d_ptr), original);
  patch.Commit();
}

void ForgetInit(const Module& module) {
  for (AwaitedInit& slot : awaited) {
    if (slot.module == &module) slot = {};
  }
}

}  // namespace trampc::runtime
