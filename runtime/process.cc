#include "runtime/process.h"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <mutex>
#include <unordered_set>
#include <utility>

#include "runtime/failure.h"
#include "runtime/guard.h"

namespace trampc::runtime {
namespace {

struct WarningHandler {
  void (*function)(const char*, void*) = nullptr;
  void* user = nullptr;
};

// Lock order: the loader's dlopen lock, this, the loader's list lock.
constinit std::mutex mutex;
// Never destroyed: other threads run hooks until the process ends.
constinit std::atomic<Runtime*> runtime = nullptr;
constinit WarningHandler warning_handler;
constinit thread_local bool holds_mutex = false;

void Deliver(const std::vector<std::string>& warnings, WarningHandler handler) {
  constexpr size_t kMaxPrinted = 100;
  if (handler.function != nullptr) {
    for (const std::string& warning : warnings) handler.function(warning.c_str(), handler.user);
    return;
  }
  std::unordered_set<std::string_view> seen;
  for (const std::string& warning : warnings) {
    if (seen.insert(warning).second && seen.size() <= kMaxPrinted) {
      dprintf(STDERR_FILENO, "trampc: warning: %s\n", warning.c_str());
    }
  }
  if (seen.size() > kMaxPrinted) {
    dprintf(STDERR_FILENO, "trampc: warning: and %zu more\n", seen.size() - kMaxPrinted);
  }
}

void LockForFork() {
  const HooksSuppressed suppressed;
  mutex.lock();
}

void UnlockInParent() {
  const HooksSuppressed suppressed;
  mutex.unlock();
}

void UnlockInChild() {
  ResetThreadList();
  const HooksSuppressed suppressed;
  try {
    ImageStore& images = runtime.load()->images();
    images.perf().RestartAfterFork(images.all());
  } catch (const std::exception& error) {
    Deliver({error.what()}, {});
  }
  mutex.unlock();
}

void Enter(bool modules_are_fresh, const std::function<void(Runtime&)>& action) {
  // Reached by way of the program's own malloc, say.
  if (holds_mutex) throw Failure(TRAMP_INVALID, "the runtime was called from within itself");
  const HooksSuppressed suppressed;
  std::unique_lock lock(mutex);
  if (runtime == nullptr) {
    runtime = new Runtime;
    ResetThreadList();
    pthread_atfork(LockForFork, UnlockInParent, UnlockInChild);
  }
  Runtime& state = *runtime;
  std::exception_ptr error;
  holds_mutex = true;
  try {
    WhileModulesStay([&] {
      state.Refresh(modules_are_fresh);
      action(state);
    });
  } catch (...) {
    error = std::current_exception();
  }
  holds_mutex = false;
  const std::vector<std::string> warnings = std::exchange(state.warnings(), {});
  const WarningHandler handler = warning_handler;
  lock.unlock();
  Deliver(warnings, handler);
  if (error) std::rethrow_exception(error);
}

void NoticeModules(bool are_fresh) {
  const int saved = errno;
  try {
    Enter(are_fresh, [](Runtime&) {});
  } catch (const std::exception& error) {
    Deliver({error.what()}, {});
  }
  errno = saved;
}

// gcc's split nops can be joined only before threads start.
__attribute__((constructor)) void Start() { NoticeModules(false); }

}  // namespace

void WithRuntime(const std::function<void(Runtime&)>& action) { Enter(false, action); }

void SetWarningHandler(void (*handler)(const char*, void*), void* user) {
  WithRuntime([&](Runtime&) { warning_handler = {handler, user}; });
}

// Every library's start-up code calls this profiling hook, if anything defines it, after the
// library is relocated and before its constructors run. Wrapping dlopen would be too late for
// those, and would hide the caller whose search path dlopen must use.
extern "C" void __gmon_start__() {  // NOLINT(bugprone-reserved-identifier)
  if (runtime != nullptr && !holds_mutex) NoticeModules(true);
}

}  // namespace trampc::runtime
