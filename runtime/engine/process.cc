#include "runtime/engine/process.h"

#include <pthread.h>
#include <sys/uio.h>
#include <unistd.h>

#include <clocale>
#include <utility>

#include "runtime/base/failure.h"
#include "runtime/base/front.h"
#include "runtime/base/system_call.h"
#include "runtime/engine/loader_watch.h"
#include "runtime/engine/lock.h"

namespace trampc::runtime {
namespace {

struct WarningHandler {
  void (*function)(const char*, void*) = nullptr;
  void* user = nullptr;
};

// The lock guards these. They are never destroyed: other threads run hooks until the process ends.
constinit Runtime* runtime = nullptr;
constinit WarningHandler warning_handler;
constinit const Failure* watch_failure = nullptr;

// Not a string: it must outlive the thread's destructors, which may detach.
constinit thread_local char last_error[512];

template <typename Work>
const char* RunLocked(Work work) {
  return Locked([](void* it) { (*static_cast<Work*>(it))(); }, &work);
}

constinit WarningWriter write_warning = [](std::string_view message) {
  WriteWarning(STDERR_FILENO, message);
};

void AfterFork(bool was_unloading) {
  if (!was_unloading && !runtime->images().perf().is_writing()) return;
  WithRuntime([&](Runtime& state) {
    if (was_unloading) state.TakeUp(state.modules().DropUnmapped());
    try {
      state.images().perf().RestartAfterFork(state.images().all());
    } catch (const Failure& failure) {
      state.warnings().Add(failure.what());
    }
  });
}

void Notice(const auto& action) {
  if (WithRuntime(action) != TRAMP_OK) write_warning(LastError());
}

void OnLoadersLists() {
  if (IsLoaderIn(r_debug::RT_ADD) && !IsLoaderIn(r_debug::RT_DELETE)) return;
  Notice([](Runtime& state) {
    SetUnloading(IsLoaderIn(r_debug::RT_DELETE));
    if (!IsUnloading()) state.TakeUp(state.modules().ReadLoadersLists());
  });
}

void BeforeConstructors(const Module& module, uint64_t original_init) {
  Notice([&](Runtime&) { RestoreInit(module, original_init); });
}

}  // namespace

InRuntime::InRuntime()
    : guard_(front->suppress_hooks()), errno_(ThreadWord<int>(front->errno_offset)) {
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_);
}

InRuntime::~InRuntime() {
  pthread_setcancelstate(cancel_state_, nullptr);
  ThreadWord<int>(front->errno_offset) = errno_;
  ThreadWord<volatile uint64_t>(front->guard_offset) = guard_;
}

tramp_status WithRuntime(void (*action)(void*, Runtime&), void* argument) {
  const InRuntime inside;
  const auto fail = [](tramp_status status, const char* message) {
    last_error[std::string_view(message).copy(last_error, sizeof last_error - 1)] = '\0';
    return status;
  };
  tramp_status status = TRAMP_OK;
  std::vector<std::string> warnings;
  WarningHandler handler;
  const char* const obstacle = RunLocked([&]() noexcept {
    // This C library did not start the thread, so it has given it no tables for isalpha and its
    // like.
    if (front->private_modules != nullptr) uselocale(LC_GLOBAL_LOCALE);
    try {
      if (!IsUnloading()) runtime->TakeUpRelocated();
      action(argument, *runtime);
    } catch (const Failure& failure) {
      status = fail(failure.status(), failure.what());
    } catch (const std::exception& error) {
      status = fail(TRAMP_SYSTEM, error.what());
    }
    try {
      warnings = runtime->warnings().TakeMessages();
    } catch (const std::bad_alloc&) {
      write_warning("there is no memory for a warning");
    }
    handler = warning_handler;
  });
  if (obstacle != nullptr) return fail(TRAMP_INVALID, obstacle);
  for (const std::string& warning : warnings)
    handler.function != nullptr ? handler.function(warning.c_str(), handler.user)
                                : write_warning(warning);
  if (!warnings.empty()) RunLocked([&] { std::exchange(warnings, {}); });
  return status;
}

void StartProcess() {
  runtime = new Runtime;
  StartLock(AfterFork);
  Notice([](Runtime& state) {
    state.TakeUp(state.modules().ReadLoadersLists());
    try {
      WatchLoader(state.modules(), {OnLoadersLists, BeforeConstructors});
    } catch (const Failure& failure) {
      watch_failure = new Failure(failure);
    }
  });
}

void SetWarningWriter(WarningWriter writer) { write_warning = writer; }

void WriteWarning(int descriptor, std::string_view message) {
  const auto part = [](std::string_view text) {
    return iovec{const_cast<char*>(text.data()), text.size()};
  };
  const iovec line[] = {part("trampc: warning: "), part(message), part("\n")};
  SystemCall(SYS_writev, descriptor, line, std::size(line));
}

const char* LastError() { return last_error; }

void SetWarningHandler(void (*handler)(const char*, void*), void* user) {
  warning_handler = {handler, user};
}

void RequireLoaderWatch() {
  if (watch_failure != nullptr) throw *watch_failure;
}

}  // namespace trampc::runtime
