#include "runtime/code/code_memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "runtime/base/failure.h"

namespace trampc::runtime {
namespace {

constexpr uint64_t kReservation = 1 << 20;
constexpr int kPrivate = MAP_PRIVATE | MAP_ANONYMOUS;

Range ReserveNear(Range module, uint64_t size) {
  Range found;
  const auto try_at = [&](uint64_t hint) {
    void* start = mmap(At(hint), size, PROT_NONE, kPrivate | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) FailWithErrno("cannot reserve memory for trampolines");
    found = {AddressOf(start), AddressOf(start) + size};
    if (IsInReach(found, module)) return true;
    munmap(start, size);
    return false;
  };
  // Below the module if possible; else as far above as can be, since the heap grows up from there.
  const uint64_t base = AlignDown(module.start, kReservation);
  for (uint64_t below = size; below < base && below < kCodeReach; below += size) {
    if (try_at(base - below)) return found;
  }
  for (uint64_t above = kCodeReach; above > 2 * size; above -= size) {
    if (try_at(base + above - 2 * size)) return found;
  }
  throw Failure(TRAMP_SYSTEM, "no address space is free within a jump of the function");
}

}  // namespace

Range CodeMemory::Allocate(Range module, uint64_t size) {
  auto source = std::ranges::find_if(
      unused_, [&](Range range) { return range.size() >= size && IsInReach(range, module); });
  if (source == unused_.end()) {
    source = unused_.insert(source, ReserveNear(module, AlignUp(size, kReservation)));
  }
  const Range pages{source->start, source->start + size};
  if (mprotect(At(pages.start), size, PROT_READ | PROT_WRITE) != 0) {
    FailWithErrno("cannot get memory for trampolines");
  }
  source->start = pages.end;
  return pages;
}

void CodeMemory::Seal(Range pages) {
  if (mprotect(At(pages.start), pages.size(), PROT_READ | PROT_EXEC) != 0) {
    FailWithErrno("cannot make trampolines executable");
  }
}

uint64_t CodeMemory::PlaceData(Range code, uint64_t size,
                               const std::function<std::vector<uint8_t>(uint64_t)>& make) {
  const Range pages = Allocate(code, AlignUp(size, kPageSize));
  std::ranges::copy(make(pages.start), At(pages.start));
  mprotect(At(pages.start), pages.size(), PROT_READ);
  return pages.start;
}

// The kernel swaps a sealed copy in under its own lock, so a running thread never finds a hole.
void CodeMemory::Fill(uint64_t address, std::span<const uint8_t> bytes) {
  const Range pages{AlignDown(address, kPageSize), AlignUp(address + bytes.size(), kPageSize)};
  const size_t size = pages.size();
  void* copy = mmap(nullptr, size, PROT_READ | PROT_WRITE, kPrivate, -1, 0);
  if (copy == MAP_FAILED) FailWithErrno("cannot get memory for trampolines");
  std::memcpy(copy, At(pages.start), size);
  std::memcpy(At(AddressOf(copy) + address - pages.start), bytes.data(), bytes.size());
  if (mprotect(copy, size, PROT_READ | PROT_EXEC) != 0 ||
      mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, At(pages.start)) == MAP_FAILED) {
    munmap(copy, size);
    FailWithErrno("cannot install a trampoline");
  }
}

}  // namespace trampc::runtime
