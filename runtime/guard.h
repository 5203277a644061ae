// One thread-local word both stops recursion and tells a detach which hook a thread is in.
//
// Around each hook a trampoline stores the hook's cell at ctx[-3] and `ctx` in the word, tests that
// the cell is on, calls, and clears the word. A trampoline that finds the word set takes the
// detour.
#pragma once

#include <cstddef>
#include <cstdint>

namespace trampc::runtime {

constexpr uint64_t kGuardClear = 0;
constexpr uint64_t kGuardNewThread = 1;  // The detour has yet to list this thread.
constexpr uint64_t kGuardInRuntime = 2;
constexpr int kRunCtxIndex = -3;

// The word's offset from the thread pointer, which is the same in every thread.
int64_t GuardOffset();

extern "C" void tramp_detour();

// A thread that has run a trampoline. It may have ended since, and its word be gone.
struct ListedThread {
  int id;
  uint64_t* guard;
};
size_t ListedThreadCount();
ListedThread GetListedThread(size_t index);
bool IsThreadAlive(int id);

// Call at the start, and in the child of a fork.
void ResetThreadList();

// While one exists, its thread runs no hooks.
class HooksSuppressed {
 public:
  HooksSuppressed();
  ~HooksSuppressed();
  HooksSuppressed(const HooksSuppressed&) = delete;
  HooksSuppressed& operator=(const HooksSuppressed&) = delete;

 private:
  uint64_t saved_;
};

}  // namespace trampc::runtime
