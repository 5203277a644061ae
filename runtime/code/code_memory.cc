#include "runtime/code/code_memory.h"

#include <sys/mman.h>

#include <cstring>

#include "runtime/base/failure.h"

namespace trampc::runtime {
namespace {

constexpr uint64_t kStep = 1 << 20;
constexpr int kPrivate = MAP_PRIVATE | MAP_ANONYMOUS;

}  // namespace

Range ReserveNear(Range module, uint64_t size) {
  Range found;
  const auto try_at = [&](uint64_t hint) {
    void* start = mmap(At(hint), size, PROT_READ, kPrivate | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) FailWithErrno("cannot reserve memory for trampolines");
    found = {AddressOf(start), AddressOf(start) + size};
    if (IsInReach(found, module)) return true;
    munmap(start, size);
    return false;
  };
  // Below the module if possible; else as far above as can be, since the heap grows up from there.
  const uint64_t base = AlignDown(module.start, kStep);
  for (uint64_t below = AlignUp(size, kStep); below < base && below < kReachBelow; below += kStep) {
    if (try_at(base - below)) return found;
  }
  for (uint64_t above = kReachAbove; above > 2 * size; above -= kStep) {
    if (try_at(base + above - 2 * size)) return found;
  }
  throw Failure(TRAMP_SYSTEM, "no address space is free within a jump of the function");
}

// The kernel swaps a sealed copy in under its own lock, so a running thread never finds a hole.
void FillWithCode(uint64_t address, std::span<const uint8_t> bytes) {
  const Range pages{AlignDown(address, kPageSize), AlignUp(address + bytes.size(), kPageSize)};
  const size_t size = pages.size();
  void* copy = mmap(nullptr, size, PROT_READ | PROT_WRITE, kPrivate, -1, 0);
  if (copy == MAP_FAILED) FailWithErrno("cannot get memory for trampolines");
  std::memcpy(copy, At(pages.start), size);
  std::memcpy(At(AddressOf(copy) + address - pages.start), bytes.data(), bytes.size());
  if (mprotect(copy, size, PROT_READ | PROT_EXEC) != 0 ||
      mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, At(pages.start)) == MAP_FAILED) {
    const int error = errno;
    munmap(copy, size);
    errno = error;
    FailWithErrno("cannot install a trampoline");
  }
}

std::array<uint8_t, kFarJumpSize> FarJump(uint64_t target) {
  std::array<uint8_t, kFarJumpSize> bytes = {0xff, 0x25};  // Through the word that follows.
  std::memcpy(&bytes[kFarJumpSize - sizeof target], &target, sizeof target);
  return bytes;
}

}  // namespace trampc::runtime
