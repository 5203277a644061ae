#include "runtime/tracer/threads.h"

#include <sys/mman.h>
#include <sys/uio.h>
#include <trampc/hooks.h>

#include "runtime/base/system_call.h"

namespace trampc::tracelog {
namespace {

using runtime::SystemCall;

constexpr size_t kRecentThreads = 1021;

// When this process began to be traced. The kernel clears it in a forked child, which must leave
// its parent's records alone.
uint64_t* process_start;
Ref<Text> program_name;
Thread* recent_threads[kRecentThreads];

// Any other model would call the loader.
__attribute__((tls_model("initial-exec"))) constinit thread_local Thread* own_thread = nullptr;

void DropFrame(Thread& thread) {
  const Frame& frame = Get(thread.top);
  if (frame.totals) --Get(frame.totals).under_way;
  thread.top = frame.outer;
}

// Nothing says when it was left, but it lasted until the thread's last event.
__attribute__((noinline, cold)) void DropAbandonedFrame(Thread& thread) {
  const Frame& frame = Get(thread.top);
  DropFrame(thread);
  Charge(frame, Between(frame.start, thread.last_time));
}

// While the function runs, its return address lies in its trampoline, soon after that of its hook.
bool IsReturnAddressOf(const Frame& frame, uint64_t word) {
  constexpr uint64_t kLongestTrampoline = 4096;
  return word - frame.trampoline < kLongestTrampoline;
}

// For a thread that has never been so deep.
__attribute__((noinline, cold)) bool AddFrame(Thread& thread) {
  Frame& outer = Get(thread.top);
  outer.inner = {TakeOwn(thread, sizeof(Frame))};
  if (!outer.inner) return false;
  Get(outer.inner).outer = thread.top;
  Get(outer.inner).depth = outer.depth + 1;
  return true;
}

Thread* AddThread() {
  const uint64_t room = Take(*shared_log, sizeof(Thread) + sizeof(Frame));
  if (room == 0) return nullptr;
  Thread& thread = Get(Ref<Thread>{room});
  thread.program = program_name;
  thread.process_id = static_cast<int32_t>(SystemCall(SYS_getpid));
  thread.id = static_cast<int32_t>(SystemCall(SYS_gettid));
  thread.top = {room + sizeof(Thread)};
  Get(thread.top).stack = UINT64_MAX;
  thread.process_start = *process_start;
  thread.thread_pointer = reinterpret_cast<uint64_t>(__builtin_thread_pointer());
  uint64_t& last = shared_log->last_thread.offset;
  while (!__atomic_compare_exchange_n(&last, &thread.next.offset, room, false, __ATOMIC_RELEASE,
                                      __ATOMIC_RELAXED)) {
  }
  return &thread;
}

// A thread that gets the pointer of another knows that one has ended, and goes on with its totals.
// So a summary does not grow with the number of threads that there have ever been.
__attribute__((noinline)) Thread* StartThread() {
  uint64_t unset = 0;
  __atomic_compare_exchange_n(process_start, &unset, Now(), false, __ATOMIC_RELAXED,
                              __ATOMIC_RELAXED);
  const auto pointer = reinterpret_cast<uint64_t>(__builtin_thread_pointer());
  Thread*& recent = recent_threads[pointer % kRecentThreads];
  Thread* thread = __atomic_load_n(&recent, __ATOMIC_ACQUIRE);
  if (shared_log->is_summary != 0 && thread != nullptr && thread->thread_pointer == pointer &&
      thread->process_start == *process_start) {
    while (Get(thread->top).outer) DropAbandonedFrame(*thread);
    thread->id = static_cast<int32_t>(SystemCall(SYS_gettid));
  } else {
    thread = AddThread();
    __atomic_store_n(&recent, thread, __ATOMIC_RELEASE);
  }
  return own_thread = thread;
}

}  // namespace

bool StartThreads(const char* program) {
  void* const page = mmap(nullptr, sizeof *process_start, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED || madvise(page, sizeof *process_start, MADV_WIPEONFORK) != 0)
    return false;
  process_start = static_cast<uint64_t*>(page);
  program_name = AddText(*shared_log, program);
  StartThread();
  return true;
}

Thread* OwnThread() {
  Thread* const thread = own_thread;
  return thread != nullptr && thread->process_start == *process_start ? thread : StartThread();
}

uint64_t TakeOwn(Thread& thread, uint64_t size) {
  constexpr uint64_t kLargestPart = 64 << 10;
  size = (size + 7) / 8 * 8;
  if (size > thread.room_left) {
    const uint64_t part =
        size + (thread.room_taken < kLargestPart ? thread.room_taken : kLargestPart);
    const uint64_t room = Take(*shared_log, part);
    if (room == 0) return 0;
    thread.room = room;
    thread.room_left = part;
    thread.room_taken += part;
  }
  thread.room += size;
  thread.room_left -= size;
  return thread.room - size;
}

Frame* PushFrame(Thread& thread, const uint64_t* stack, const void* trampoline) {
  // Further up there may be another stack, which has been freed.
  constexpr uint64_t kSurelyMapped = 4096;
  const auto place = reinterpret_cast<uint64_t>(stack);
  while (Get(thread.top).stack < place) DropAbandonedFrame(thread);
  // A call from the same place that has not returned was left by a jump, or has jumped here. Only
  // then is the return address sure to be one: the first function of a coroutine may have none.
  const Frame& last = Get(thread.top);
  const bool is_tail_call = last.stack == place &&
                            (last.is_tail_call != 0 || last.return_address != *stack) &&
                            tramp_is_tail_call(stack) != 0;
  while (!is_tail_call && Get(thread.top).stack == place) DropAbandonedFrame(thread);

  for (const Frame* top = &Get(thread.top);
       top->stack > place && top->stack - place < kSurelyMapped &&
       !IsReturnAddressOf(*top, stack[(top->stack - place) / 8]);
       top = &Get(thread.top))
    DropAbandonedFrame(thread);

  Frame& outer = Get(thread.top);
  if (!outer.inner && !AddFrame(thread)) return nullptr;
  Frame& frame = Get(outer.inner);
  frame.stack = place;
  frame.return_address = *stack;
  frame.trampoline = reinterpret_cast<uint64_t>(trampoline);
  frame.is_tail_call = is_tail_call;
  frame.in_callees = 0;
  thread.top = outer.inner;
  return &frame;
}

Frame* PopFrame(Thread& thread, const uint64_t* stack, uint64_t start) {
  const auto place = reinterpret_cast<uint64_t>(stack);
  for (Frame* top = &Get(thread.top); top->stack <= place; top = &Get(thread.top)) {
    if (top->stack == place && top->start == start) return DropFrame(thread), top;
    DropAbandonedFrame(thread);
  }
  return nullptr;
}

void DropEndedFrames(Thread& thread) {
  for (const Frame* top = &Get(thread.top); top->outer; top = &Get(thread.top)) {
    uint64_t word = 0;
    const iovec local{&word, sizeof word};
    const iovec remote{reinterpret_cast<void*>(top->stack), sizeof word};
    if (top->stack > reinterpret_cast<uint64_t>(&word) &&
        (SystemCall(SYS_process_vm_readv, SystemCall(SYS_gettid), &local, 1,
                    reinterpret_cast<long>(&remote), 1, 0) < 0 ||
         IsReturnAddressOf(*top, word)))
      return;
    DropAbandonedFrame(thread);
  }
}

}  // namespace trampc::tracelog
