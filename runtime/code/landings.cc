#include "runtime/code/landings.h"

#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstring>

#include "runtime/base/system_call.h"
#include "runtime/code/code_memory.h"

namespace trampc::runtime {
namespace {

// Each is a mapping, of which a process may have about 65,000.
constexpr size_t kMostPages = 8192;
constexpr uint64_t kTriesInWindow = 16;

// The heap and the first thread's stack must still be able to grow.
bool IsInTheWay(uint64_t page) {
  constexpr uint64_t kLowest = 1 << 16;
  constexpr uint64_t kRoom = 1 << 28;
  const auto heap = static_cast<uint64_t>(SystemCall(SYS_brk));
  rlimit stack{};
  getrlimit(RLIMIT_STACK, &stack);
  const uint64_t stack_room = std::min<uint64_t>(stack.rlim_cur, 4 * kRoom) + (2 << 20);
  return page < kLowest || Range{heap, heap + kRoom}.Contains(page) ||
         page >= getauxval(AT_RANDOM) - stack_room;
}

}  // namespace

bool Landings::IsUnused(uint64_t address) const {
  const auto next = functions_.upper_bound(address - kFarJumpSize);
  return next == functions_.end() || next->first >= address + kFarJumpSize;
}

bool Landings::Own(uint64_t page) {
  if (pages_.contains(page)) return true;
  if (pages_.size() >= kMostPages || IsInTheWay(page)) return false;
  void* const start = mmap(At(page), kPageSize, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (AddressOf(start) == page) return pages_.insert(page).second;
  if (start != MAP_FAILED) munmap(start, kPageSize);
  return false;
}

uint64_t Landings::Find(Range window, uint64_t function) {
  if (window.end < window.start) return 0;
  for (auto it = functions_.lower_bound(window.start);
       it != functions_.end() && it->first < window.end; ++it) {
    if (it->second == function) return it->first;
  }
  const auto take_in = [&](uint64_t page) -> uint64_t {
    const uint64_t end = std::min(page + kPageSize, window.end);
    uint64_t address = std::max(page, window.start);
    while (address < end && !IsUnused(address)) ++address;
    if (address >= end || !Own(page) || !Own(AlignDown(address + kFarJumpSize - 1, kPageSize)))
      return 0;
    functions_[address] = function;
    return address;
  };
  const uint64_t first = AlignDown(window.start, kPageSize);
  for (auto page = pages_.lower_bound(first); page != pages_.end() && *page < window.end; ++page) {
    if (const uint64_t address = take_in(*page)) return address;
  }
  const uint64_t step = AlignUp(window.size() / kTriesInWindow + 1, kPageSize);
  for (uint64_t page = first; page < window.end && page >= first; page += step) {
    if (const uint64_t address = take_in(page)) return address;
  }
  return 0;
}

void Landings::Aim(uint64_t landing, uint64_t target) {
  const auto jump = FarJump(target);
  if (std::memcmp(At(landing), jump.data(), jump.size()) != 0) FillWithCode(landing, jump);
}

}  // namespace trampc::runtime
