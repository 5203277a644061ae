#include "runtime/patch/unwinders.h"

#include "runtime/base/front.h"
#include "runtime/patch/text_patch.h"

namespace trampc::runtime {
namespace {

// Other callers of dl_iterate_phdr must not see the trampolines as libraries.
bool HasUnwinder(ElfFile& file) {
  if (file.Defines("_Unwind_RaiseException") || file.Defines("_ULx86_64_step") ||
      file.Defines("_Ux86_64_step"))
    return true;
  // A stripped file that cleans up after exceptions, with no help from a library.
  return file.IsStripped() && file.HasSection(".gcc_except_table") &&
         Named(file.Imports(), "_Unwind_Resume").empty();
}

}  // namespace

void RedirectUnwinder(const Module& module) {
  if (module.file == nullptr || module.range.Contains(AddressOf(front))) return;
  TextPatch patch;
  const auto redirect = [&](const char* name, uint64_t target) {
    for (const uint64_t slot : module.file->SlotsOf(name))
      patch.SetWord(module, module.base + slot, target);
  };
  redirect("_dl_find_object", AddressOf(front->find_object));
  // The front can list only its own namespace.
  if (module.space == nullptr && !module.file->SlotsOf("dl_iterate_phdr").empty() &&
      HasUnwinder(*module.file))
    redirect("dl_iterate_phdr", AddressOf(front->iterate_modules));
  patch.Commit();
}

}  // namespace trampc::runtime
