// The process's one Runtime, and the way in to it.
#pragma once

#include "runtime/engine/runtime.h"

namespace trampc::runtime {

void StartProcess();

// While one exists, its thread runs no hooks and cannot be cancelled, and the program's errno is
// kept for it.
class InRuntime {
 public:
  InRuntime();
  ~InRuntime();
  InRuntime(const InRuntime&) = delete;
  InRuntime& operator=(const InRuntime&) = delete;

 private:
  uint64_t guard_;
  int errno_;
  int cancel_state_ = 0;
};

// Runs `action(runtime)` with the runtime locked and up to date, on its own stack and with signals
// held. Then delivers the warnings. What it throws becomes the status, and LastError().
//
// The program's fork knows nothing of the engine's heap, and only this lock keeps that whole. So
// once there may be threads, the engine allocates and frees only in here.
tramp_status WithRuntime(void (*action)(void*, Runtime&), void* argument);

template <typename Action>
tramp_status WithRuntime(Action action) {
  return WithRuntime([](void* it, Runtime& runtime) { (*static_cast<Action*>(it))(runtime); },
                     &action);
}

const char* LastError();

// For warnings that have no handler. It must not allocate.
using WarningWriter = void (*)(std::string_view message);
void SetWarningWriter(WarningWriter writer);
void WriteWarning(int descriptor, std::string_view message);

// Only in WithRuntime.
void SetWarningHandler(void (*handler)(const char*, void*), void* user);
// Throws Failure if the runtime could not start to follow the loader.
void RequireLoaderWatch();

}  // namespace trampc::runtime
