// Admit runs between a caller and its callee, perhaps in a signal handler or inside malloc. So
// this file is compiled to use general registers only, and calls nothing outside the front.
#include "runtime/front/guard.h"

#include <cerrno>
#include <csignal>

#include "runtime/base/system_call.h"
#include "runtime/front/call_records.h"

namespace trampc::runtime {
namespace {

constexpr size_t kMaxThreads = 1 << 16;

constexpr int kGone = -1;  // In place of the id of a thread that a fork has left behind.

// Trampolines find the records by their distance from the guard.
struct ThreadWords {
  volatile uint64_t guard = kGuardNewThread;
  ThreadRecords records;
};
__attribute__((tls_model("initial-exec"))) constinit thread_local ThreadWords own_words;

ListedThread threads[kMaxThreads];
RecordPool pools[kMaxThreads];  // Each passes on with its entry of `threads`.
size_t thread_count;
size_t next_probe;
int process_id;

size_t ListedThreadCount() {
  const size_t count = __atomic_load_n(&thread_count, __ATOMIC_SEQ_CST);
  return count < kMaxThreads ? count : kMaxThreads;
}

ListedThread GetListedThread(size_t index) {
  return {__atomic_load_n(&threads[index].id, __ATOMIC_SEQ_CST),
          __atomic_load_n(&threads[index].guard, __ATOMIC_SEQ_CST)};
}

bool IsThreadAlive(int id) {
  return id != kGone && SystemCall(SYS_tgkill, process_id, id, 0) != -ESRCH;
}

bool Claim(ListedThread& entry, int from, int to) {
  if (!__atomic_compare_exchange_n(&entry.id, &from, to, false, __ATOMIC_SEQ_CST,
                                   __ATOMIC_SEQ_CST)) {
    return false;
  }
  __atomic_store_n(&entry.guard, const_cast<uint64_t*>(&own_words.guard), __ATOMIC_SEQ_CST);
  own_words.records.pool = &pools[&entry - threads];
  return true;
}

// Threads are never taken off the list: no destructor runs late enough. Instead each new thread
// looks at a few entries for one whose thread has ended, which keeps the list short.
bool ListThisThread() {
  if (own_words.records.pool != nullptr) return true;
  // A child of vfork borrows its parent's words, and must not list them under its own id.
  if (SystemCall(SYS_getpid) != process_id) return false;
  const int id = static_cast<int>(SystemCall(SYS_gettid));
  const size_t count = ListedThreadCount();
  const size_t probes = count < 4 || count == kMaxThreads ? count : 4;
  for (size_t i = 0; i < probes; ++i) {
    ListedThread& entry = threads[__atomic_fetch_add(&next_probe, 1, __ATOMIC_RELAXED) % count];
    const int owner = __atomic_load_n(&entry.id, __ATOMIC_SEQ_CST);
    if (owner != 0 && !IsThreadAlive(owner) && Claim(entry, owner, id)) return true;
  }
  const size_t index = __atomic_fetch_add(&thread_count, 1, __ATOMIC_SEQ_CST);
  return index < kMaxThreads && Claim(threads[index], 0, id);
}

// Whether the hook whose context is `word` was left by longjmp or an exception: the stack has since
// shrunk past its frame.
bool IsAbandoned(uint64_t word, uint64_t stack) {
  if (word <= kGuardInRuntime || stack < word) return false;
  stack_t alternate;
  return SystemCall(SYS_sigaltstack, 0, &alternate) == 0 && (alternate.ss_flags & SS_ONSTACK) == 0;
}

void CountMisses(const Image& image, bool is_exit) {
  for (size_t i = 0; i < image.cell_count; ++i) {
    Cell* cell = image.cells[i];
    const bool loses_it = !is_exit || cell->kind == TRAMP_FEXIT || cell->kind == TRAMP_FSESSION;
    if (!loses_it || __atomic_load_n(&cell->serial, __ATOMIC_RELAXED) == 0) continue;
    __atomic_fetch_add(&cell->misses, 1, __ATOMIC_RELAXED);
    if (cell->miss_counter != nullptr) __atomic_fetch_add(cell->miss_counter, 1, __ATOMIC_RELAXED);
  }
}

void ResetThreadList() {
  process_id = static_cast<int>(SystemCall(SYS_getpid));
  for (size_t i = 0; i < ListedThreadCount(); ++i) {
    const bool is_own = &pools[i] == own_words.records.pool;
    threads[i].id = is_own ? static_cast<int>(SystemCall(SYS_gettid)) : kGone;
    if (is_own) continue;
    threads[i].guard = nullptr;
    pools[i] = {};  // Its thread may have been in the middle of a change.
  }
  ListThisThread();
}

uint64_t SuppressHooks() {
  uint64_t saved = own_words.guard;
  if (IsAbandoned(saved, AddressOf(__builtin_frame_address(0)))) saved = kGuardClear;
  // Inside a hook the word already stops other hooks, and a detach must still see it.
  if (saved <= kGuardInRuntime) own_words.guard = kGuardInRuntime;
  return saved;
}

}  // namespace

// Says whether the hooks may run: not if the thread is in a hook, which is a miss, or in the
// runtime. It leaves the guard clear, unless the trampoline is about to take a call record.
extern "C" __attribute__((used, visibility("hidden"))) bool tramp_admit_thread(const Image* image,
                                                                               uint64_t stack,
                                                                               bool is_exit) {
  const uint64_t word = own_words.guard;
  if (word == kGuardInRuntime) return false;
  if (word == kGuardClear ||
      (word == kGuardNewThread ? ListThisThread() : IsAbandoned(word, stack))) {
    const bool takes_record = image->takes_call_record && !is_exit;
    own_words.guard = takes_record ? stack : kGuardClear;
    if (!takes_record || EnsureFreeRecord(own_words.records)) return true;
    own_words.guard = kGuardClear;
  }
  CountMisses(*image, is_exit);
  return false;
}

extern "C" __attribute__((visibility("hidden"))) void tramp_admit(), tramp_admit_exit();

// The image comes in r11. At entry, the trampoline has pushed three words below its return address.
asm(R"(
  .macro tramp_admitter name, is_exit
  .globl \name
  .hidden \name
  .type \name, @function
\name:
  .cfi_startproc
  endbr64
  push %rbp
  .cfi_adjust_cfa_offset 8
  .cfi_offset rbp, -16
  mov %rsp, %rbp
  .cfi_def_cfa_register rbp
  .irp kept, rdi, rsi, rdx, rcx, r8, r9, r10
  push %\kept
  .endr
  and $-16, %rsp
  mov %r11, %rdi
  lea 40 - 24 * \is_exit(%rbp), %rsi
  mov $\is_exit, %edx
  call tramp_admit_thread
  lea -56(%rbp), %rsp
  .irp kept, r10, r9, r8, rcx, rdx, rsi, rdi, rbp
  pop %\kept
  .endr
  .cfi_def_cfa rsp, 8
  .cfi_restore rbp
  ret
  .cfi_endproc
  .size \name, . - \name
  .endm
  .pushsection .text
  tramp_admitter tramp_admit, 0
  tramp_admitter tramp_admit_exit, 1
  .popsection
)");

void DescribeGuard(Front& described) {
  described.guard_offset =
      static_cast<int64_t>(AddressOf(&own_words) - AddressOf(__builtin_thread_pointer()));
  described.admit = tramp_admit;
  described.admit_exit = tramp_admit_exit;
  described.suppress_hooks = SuppressHooks;
  described.thread_count = ListedThreadCount;
  described.thread = GetListedThread;
  described.is_thread_alive = IsThreadAlive;
  described.reset_threads = ResetThreadList;
}

}  // namespace trampc::runtime
