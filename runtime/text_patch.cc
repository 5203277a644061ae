#include "runtime/text_patch.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <csignal>
#include <cstring>

#include "runtime/drain.h"
#include "runtime/failure.h"

namespace trampc::runtime {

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

__attribute__((no_sanitize("address", "undefined"))) void TextPatch::Store(const Write& write) {
  if (!IsAtomicWrite(write.address, write.size)) {
    for (size_t i = 0; i < write.size; ++i) At<volatile uint8_t>(write.address)[i] = write.bytes[i];
    return;
  }
  const uint64_t start = std::min(write.address, AlignDown(write.address, 16) + 8);
  uint64_t word;
  asm volatile("movq (%1), %0" : "=r"(word) : "r"(start) : "memory");
  std::memcpy(reinterpret_cast<char*>(&word) + (write.address - start), &write.bytes, write.size);
  asm volatile("movq %0, (%1)" : : "r"(word), "r"(start) : "memory");
}

void TextPatch::Commit(const std::function<void()>& when_certain) {
  static bool can_synchronize = false;
  if (touches_code_ && !can_synchronize) {
    SynchronizeCores();
    can_synchronize = true;
  }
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

  // Between the first step and the last a caller may spin, and this thread must not be that caller.
  const bool may_spin = !steps_[kFirst].empty();
  sigset_t all, before;
  sigfillset(&all);
  if (may_spin) pthread_sigmask(SIG_BLOCK, &all, &before);
  when_certain();
  for (const std::vector<Write>& step : steps_) {
    std::ranges::for_each(step, Store);
    if (touches_code_ && !step.empty()) SynchronizeCores();
  }
  if (may_spin) pthread_sigmask(SIG_SETMASK, &before, nullptr);
  close_windows();
}

}  // namespace trampc::runtime
