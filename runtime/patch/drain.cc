#include "runtime/patch/drain.h"

#include <fmt/format.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <optional>
#include <thread>

#include "runtime/base/failure.h"
#include "runtime/base/front.h"
#include "runtime/patch/text_patch.h"

namespace trampc::runtime {
namespace {

// Another thread's memory can be unmapped at any moment, so the kernel does the reading. Such a
// word counts as 0.
std::optional<uint64_t> Peek(pid_t self, uint64_t address) {
  uint64_t value = 0;
  const iovec local{&value, sizeof value};
  const iovec remote{At(address), sizeof value};
  if (syscall(SYS_process_vm_readv, self, &local, 1, &remote, 1, 0) < 0 && errno != EFAULT)
    return std::nullopt;
  return value;
}

// The address of its cell, or 0. If the thread leaves its hook between the two reads the answer is
// arbitrary, which is harmless: any hook that it enters next is one that is still on.
std::optional<uint64_t> RunningCell(pid_t self, const ListedThread& thread) {
  const std::optional<uint64_t> ctx = Peek(self, AddressOf(thread.guard));
  if (!ctx) return std::nullopt;
  return *ctx <= kGuardInRuntime ? 0 : Peek(self, *ctx + kRunCtxIndex * sizeof(uint64_t));
}

}  // namespace

Drained Drain(std::span<const Cell* const> cells, int timeout_ms) {
  using Clock = std::chrono::steady_clock;
  constexpr int kSpins = 4;
  if (cells.empty()) return {};
  // After this, either a thread's store to its guard is visible here, or it sees the cell off.
  if (!SynchronizeCores()) return {"membarrier", errno};

  const pid_t self = gettid();
  const Clock::time_point deadline = Clock::now() + std::chrono::milliseconds(timeout_ms);
  for (size_t i = 0; i < front->thread_count(); ++i) {
    const ListedThread thread = front->thread(i);
    if (thread.guard == nullptr || thread.guard == &ThreadWord<uint64_t>(front->guard_offset))
      continue;
    for (int tries = 0;; ++tries) {
      const std::optional<uint64_t> running = RunningCell(self, thread);
      if (!running) return {"process_vm_readv", errno};
      const Cell* cell = At<const Cell>(*running);
      if (!std::ranges::binary_search(cells, cell) || !front->is_thread_alive(thread.id)) break;
      if (tries < kSpins) continue;
      if (timeout_ms >= 0 && Clock::now() >= deadline)
        return {.running = cell, .thread = thread.id};
      std::this_thread::sleep_for(std::chrono::microseconds(std::min(tries * 5, 1000)));
    }
  }
  return {};
}

void RequireDrained(const Drained& drained, int timeout_ms) {
  if (drained.failed_call != nullptr) {
    errno = drained.error;
    FailWithErrno(fmt::format("cannot see whether a hook is running: {}", drained.failed_call));
  }
  if (drained.running == nullptr) return;
  throw Failure(TRAMP_TIMED_OUT,
                fmt::format("after {} ms, thread {} is still in a hook on `{}`", timeout_ms,
                            drained.thread, drained.running->run_ctx.func_name));
}

}  // namespace trampc::runtime
