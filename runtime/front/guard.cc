// The detour runs between a caller and its callee, perhaps in a signal handler or inside malloc. So
// this file is compiled to use general registers only, and calls nothing outside itself.
#include "runtime/front/guard.h"

#include <cerrno>
#include <csignal>

#include "runtime/base/system_call.h"

namespace trampc::runtime {
namespace {

constexpr size_t kMaxThreads = 1 << 16;

__attribute__((tls_model("initial-exec"))) thread_local volatile uint64_t guard = kGuardNewThread;

ListedThread threads[kMaxThreads];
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

bool IsThreadAlive(int id) { return SystemCall(SYS_tgkill, process_id, id, 0) != -ESRCH; }

bool Claim(ListedThread& entry, int from, int to) {
  if (!__atomic_compare_exchange_n(&entry.id, &from, to, false, __ATOMIC_SEQ_CST,
                                   __ATOMIC_SEQ_CST)) {
    return false;
  }
  __atomic_store_n(&entry.guard, const_cast<uint64_t*>(&guard), __ATOMIC_SEQ_CST);
  return true;
}

// Threads are never taken off the list: no destructor runs late enough. Instead each new thread
// looks at a few entries for one whose thread has ended, which keeps the list short.
bool ListThisThread() {
  // A child of vfork borrows its parent's word, and must not list it under its own id.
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

// Clears the guard unless the thread is in a hook or in the runtime. If it is in a hook, the call
// is a miss for each hook of the image that `loses_it`.
bool Admit(const Image* image, uint64_t stack, bool (*loses_it)(tramp_kind)) {
  const uint64_t word = guard;
  if (word == kGuardInRuntime) return false;
  if (word == kGuardClear ||
      (word == kGuardNewThread ? ListThisThread() : IsAbandoned(word, stack))) {
    guard = kGuardClear;
    return true;
  }
  for (size_t i = 0; i < image->cell_count; ++i) {
    Cell* cell = image->cells[i];
    if (loses_it(cell->kind) && __atomic_load_n(&cell->serial, __ATOMIC_RELAXED) != 0) {
      __atomic_fetch_add(&cell->misses, 1, __ATOMIC_RELAXED);
    }
  }
  return false;
}

bool AdmitExit(const Image* image) {
  return Admit(image, AddressOf(__builtin_frame_address(0)),
               [](tramp_kind kind) { return kind == TRAMP_FEXIT || kind == TRAMP_FSESSION; });
}

void ResetThreadList() {
  for (size_t i = 0; i < ListedThreadCount(); ++i) threads[i] = {};
  thread_count = 0;
  process_id = static_cast<int>(SystemCall(SYS_getpid));
  ListThisThread();
}

uint64_t SuppressHooks() {
  uint64_t saved = guard;
  if (IsAbandoned(saved, AddressOf(__builtin_frame_address(0)))) saved = kGuardClear;
  // Inside a hook the word already stops other hooks, and a detach must still see it.
  if (saved <= kGuardInRuntime) guard = kGuardInRuntime;
  return saved;
}

}  // namespace

// Returns where the call goes on: at the image's start again, or in the function without hooks.
extern "C" __attribute__((used, visibility("hidden"))) uint64_t tramp_choose_detour(
    const Image* image, uint64_t stack) {
  return Admit(image, stack, [](tramp_kind) { return true; }) ? image->address : image->body;
}

extern "C" __attribute__((visibility("hidden"))) void tramp_detour();

asm(R"(
  .pushsection .text
  .globl tramp_detour
  .hidden tramp_detour
  .type tramp_detour, @function
tramp_detour:
  .cfi_startproc
  endbr64
  .irp name, rax, rdi, rsi, rdx, rcx, r8, r9, r10, r11
  push %\name
  .cfi_adjust_cfa_offset 8
  .endr
  mov %r11, %rdi
  lea 72(%rsp), %rsi
  call tramp_choose_detour
  mov %rax, (%rsp)
  .irp name, r11, r10, r9, r8, rcx, rdx, rsi, rdi, rax
  pop %\name
  .cfi_adjust_cfa_offset -8
  .endr
  notrack jmp *%r11
  .cfi_endproc
  .size tramp_detour, . - tramp_detour
  .popsection
)");

void DescribeGuard(Front& described) {
  described.guard_offset =
      static_cast<int64_t>(AddressOf(&guard) - AddressOf(__builtin_thread_pointer()));
  described.detour = tramp_detour;
  described.admit = AdmitExit;
  described.suppress_hooks = SuppressHooks;
  described.thread_count = ListedThreadCount;
  described.thread = GetListedThread;
  described.is_thread_alive = IsThreadAlive;
  described.reset_threads = ResetThreadList;
}

}  // namespace trampc::runtime
