#include "runtime/patch/text_patch.h"

#include <linux/membarrier.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "runtime/base/failure.h"

namespace trampc::runtime {

bool SynchronizeCores() {
  const auto barrier = [](int command) { return syscall(SYS_membarrier, command, 0, 0) == 0; };
  return barrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE) ||
         (barrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE) &&
          barrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE));
}

void TextPatch::Set(const Module& module, Step step, uint64_t address,
                    std::span<const uint8_t> bytes) {
  Write& write = steps_[step].emplace_back(Write{address, {}, static_cast<uint8_t>(bytes.size())});
  std::ranges::copy(bytes, write.bytes.begin());

  const Module::Region region = module.RegionOf(address);
  touches_code_ |= (region.protection & PROT_EXEC) != 0;
  if ((region.protection & PROT_WRITE) != 0) return;
  const Range pages{AlignDown(address, kPageSize), AlignUp(address + bytes.size(), kPageSize)};
  Range& all =
      windows_.try_emplace(region.start, Window{pages, region.protection}).first->second.pages;
  all = {std::min(all.start, pages.start), std::max(all.end, pages.end)};
}

void TextPatch::SetWord(const Module& module, uint64_t address, uint64_t value) {
  Set(module, kThird, address, std::bit_cast<std::array<uint8_t, 8>>(value));
}

void TextPatch::ReplaceWord(const Module& module, uint64_t address, uint64_t old, uint64_t value) {
  SetWord(module, address, value);
  steps_[kThird].back().only_over = old;
}

__attribute__((no_sanitize("address", "undefined"))) void TextPatch::Store(const Write& write) {
  if (write.only_over) {
    __sync_val_compare_and_swap(At<uint64_t>(write.address), *write.only_over,
                                std::bit_cast<uint64_t>(write.bytes));
    return;
  }
  if (!IsAtomicWrite(write.address, write.size)) {
    for (size_t i = 0; i < write.size; ++i) At<volatile uint8_t>(write.address)[i] = write.bytes[i];
    return;
  }
  const uint64_t start = AlignDown(write.address, 8);
  uint64_t word;
  asm volatile("movq (%1), %0" : "=r"(word) : "r"(start) : "memory");
  std::memcpy(reinterpret_cast<char*>(&word) + (write.address - start), &write.bytes, write.size);
  asm volatile("movq %0, (%1)" : : "r"(word), "r"(start) : "memory");
}

void TextPatch::Commit(const std::function<void()>& when_certain) {
  // Each time, as the program may have entered a sandbox since the last.
  if (touches_code_ && !SynchronizeCores())
    FailWithErrno("the runtime needs membarrier with SYNC_CORE (Linux 4.16)");
  const auto protect = [](const Window& window, int extra) {
    return mprotect(At(window.pages.start), window.pages.size(), window.protection | extra) == 0;
  };
  const auto close_windows = [&] {
    for (const auto& [start, window] : windows_) protect(window, 0);
  };
  for (const auto& [start, window] : windows_) {
    if (protect(window, PROT_WRITE)) continue;
    const int error = errno;
    close_windows();
    errno = error;
    FailWithErrno("cannot make the program's pages writable");
  }

  when_certain();
  for (const std::vector<Write>& step : steps_) {
    std::ranges::for_each(step, Store);
    if (!touches_code_ || step.empty() || SynchronizeCores()) continue;
    // It is too late to fail. To take a permission away also interrupts every core that runs a
    // thread.
    close_windows();
    for (const auto& [start, window] : windows_) protect(window, PROT_WRITE);
  }
  close_windows();
}

}  // namespace trampc::runtime
