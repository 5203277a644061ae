// The hook for a summary. It needs no more memory for a billion calls than for one.
#include <trampc/hooks.h>

#include "runtime/tracer/hooks.h"
#include "runtime/tracer/threads.h"

namespace trampc::tracelog {
namespace {

TableEntry& PlaceInTable(const Thread& thread, Ref<Function> function) {
  TableEntry* const table = &Get(thread.table);
  for (uint64_t at = function.offset * 0x9e3779b97f4a7c15 >> 40;; ++at) {
    TableEntry& place = table[at & (thread.table_size - 1)];
    if (place.function.offset == function.offset || !place.function) return place;
  }
}

__attribute__((noinline, cold)) Ref<Totals> AddTotals(Thread& thread, Ref<Function> function) {
  constexpr uint64_t kFirstTableSize = 16;
  if (2 * thread.totals_count >= thread.table_size) {
    const uint64_t size = thread.table ? 4 * thread.table_size : kFirstTableSize;
    const uint64_t table = TakeOwn(thread, size * sizeof(TableEntry));
    if (table == 0) return {};
    thread.table = {table};
    thread.table_size = size;
    for (Ref<Totals> it = thread.first_totals; it; it = Get(it).next)
      PlaceInTable(thread, Get(it).function) = {Get(it).function, it};
  }
  const Ref<Totals> totals{TakeOwn(thread, sizeof(Totals))};
  if (!totals) return totals;
  Get(totals).function = function;
  Get(totals).next = thread.first_totals;
  ++thread.totals_count;
  PlaceInTable(thread, function) = {function, totals};
  return thread.first_totals = totals;
}

Ref<Totals> TotalsOf(Thread& thread, Ref<Function> function) {
  const Ref<Totals> found = thread.table ? PlaceInTable(thread, function).totals : Ref<Totals>();
  return found ? found : AddTotals(thread, function);
}

// Returns when it began, or 0 if its exit is of no use.
__attribute__((noinline, flatten)) uint64_t CountCall(Ref<Function> function, const uint64_t* stack,
                                                      const void* trampoline) {
  Thread* const thread = OwnThread();
  const Ref<Totals> totals =
      function && thread != nullptr ? TotalsOf(*thread, function) : Ref<Totals>();
  if (!totals) return CountDropped(), 0;
  ++Get(totals).calls;
  Frame* const frame =
      Get(function).has_exit != 0 ? PushFrame(*thread, stack, trampoline) : nullptr;
  if (frame == nullptr) return 0;
  frame->totals = totals;
  ++Get(totals).under_way;
  return thread->last_time = frame->start = Now();
}

__attribute__((noinline, flatten)) void CountReturn(Ref<Function> function, const uint64_t* stack,
                                                    uint64_t start) {
  const uint64_t now = Now();
  Thread* const thread = OwnThread();
  if (thread == nullptr || start < thread->process_start) return;
  const Frame* const frame = PopFrame(*thread, stack, start);
  thread->last_time = now;
  const Ref<Totals> found = frame != nullptr ? frame->totals : TotalsOf(*thread, function);
  if (!found) return;
  Totals& totals = Get(found);
  const uint64_t time = Between(start, now);
  ++totals.returns[BucketOf(*shared_log, time)];
  if (frame != nullptr) return Charge(*frame, time);
  if (totals.under_way == 0) totals.total += time;
}

}  // namespace

// The runtime sees that `ctx` goes no further than this, and so keeps no argument for the exit.
int AddToTotals(uint64_t* ctx) {
  const Ref<Function> function{tramp_attach_cookie(ctx)};
  uint64_t* const start = tramp_session_cookie(ctx);
  if (tramp_session_is_return(ctx) != 0) {
    CountReturn(function, tramp_raw_stack(ctx), *start);
  } else if (const uint64_t now =
                 CountCall(function, tramp_raw_stack(ctx), __builtin_return_address(0))) {
    *start = now;
  }
  return 0;
}

}  // namespace trampc::tracelog
