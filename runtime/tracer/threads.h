// Each thread's part of the log, and its stack of the calls that are under way. All of this runs in
// hooks: it takes no lock, and calls no library.
#pragma once

#include "runtime/tracer/log.h"

namespace trampc::tracelog {

inline Header* shared_log = nullptr;

template <typename T>
T& Get(Ref<T> ref) {
  return *In(*shared_log, ref);
}

// False if the kernel will not say when the process has forked.
bool StartThreads(const char* program);

// Null if the log is full.
Thread* OwnThread();

// As Take, from the thread's own part.
uint64_t TakeOwn(Thread& thread, uint64_t size);

// Drops the frames of the calls that a call at `stack` shows to be over, and adds one. Null if the
// log is full. `trampoline` is the hook's own return address.
Frame* PushFrame(Thread& thread, const uint64_t* stack, const void* trampoline);

// Drops the frame of a call that returns, and those inside it. Null if it has none here: a
// coroutine has been left and resumed since it began.
Frame* PopFrame(Thread& thread, const uint64_t* stack, uint64_t start);

// The same for a thread that makes no more calls. It may be slow.
void DropEndedFrames(Thread& thread);

// Adds the time of a frame that has just been dropped to its totals and to its caller.
inline void Charge(const Frame& frame, uint64_t time) {
  Get(frame.outer).in_callees += time;
  if (!frame.totals) return;
  Totals& totals = Get(frame.totals);
  if (totals.under_way == 0) totals.total += time;
  totals.self += Between(frame.in_callees, time);
}

inline void CountDropped() { __atomic_fetch_add(&shared_log->dropped, 1, __ATOMIC_RELAXED); }

}  // namespace trampc::tracelog
