// The hook for a tree. One record holds a whole call, so an exit is never dropped.
#include <sys/uio.h>
#include <trampc/hooks.h>

#include "runtime/base/system_call.h"
#include "runtime/tracer/hooks.h"
#include "runtime/tracer/threads.h"

namespace trampc::tracelog {
namespace {

// The pointer may be wild, or the text have no end. So the kernel does the reading, page by page.
Ref<Text> CopyString(Thread& thread, uint64_t address) {
  constexpr size_t kLongest = 64;
  constexpr size_t kPage = 4096;
  char bytes[kLongest];
  const size_t to_next_page = kPage - address % kPage;
  const size_t first = to_next_page < kLongest ? to_next_page : kLongest;
  const iovec local{bytes, kLongest};
  const iovec remote[] = {{reinterpret_cast<void*>(address), first},
                          {reinterpret_cast<void*>(address + first), kLongest - first}};
  const long read = runtime::SystemCall(SYS_process_vm_readv, runtime::SystemCall(SYS_gettid),
                                        &local, 1, reinterpret_cast<long>(remote), 2, 0);
  if (read <= 0) return {};
  long size = 0;
  while (size < read && bytes[size] != '\0') ++size;
  const Ref<Text> text =
      PutText(*shared_log, TakeOwn(thread, sizeof(Text) + size + 1), bytes, size);
  if (text) Get(text).is_cut = size == read;
  return text;
}

void KeepValue(Thread& thread, Call& call, size_t index, const uint64_t* ctx) {
  const Typed& typed = ItemsAfter<Typed>(&Get(call.function))[index];
  Value& value = ItemsAfter<Value>(&call)[index];
  if (typed.ctx_index >= 0) value.word = ctx[typed.ctx_index];
  if (typed.stack_index >= 0) value.word = tramp_raw_stack(ctx)[typed.stack_index];
  if (typed.is_string != 0 && value.word != 0) value.text = CopyString(thread, value.word);
}

// Returns the offset of its record, or 0.
uint64_t BeginCall(Thread& thread, Ref<Function> function, const uint64_t* ctx,
                   const void* trampoline) {
  const uint32_t count = Get(function).typed_count;
  Frame* const frame = PushFrame(thread, tramp_raw_stack(ctx), trampoline);
  if (frame == nullptr) return 0;
  frame->call = {TakeOwn(thread, sizeof(Call) + count * sizeof(Value))};
  if (!frame->call || Get(function).has_exit == 0) thread.top = frame->outer;
  if (!frame->call) return 0;
  Call& call = Get(frame->call);
  call.function = function;
  call.depth = frame->depth - 1;
  for (size_t i = 1; i < count; ++i) KeepValue(thread, call, i, ctx);
  thread.last_time = frame->start = call.start = Now();
  (thread.last_call ? Get(thread.last_call).next : thread.first_call) = frame->call;
  thread.last_call = frame->call;
  return frame->call.offset;
}

void EndCall(Thread& thread, Call& call, const uint64_t* ctx) {
  if (call.start < thread.process_start) return;  // It is the parent's, and this a forked child.
  thread.last_time = Now();
  if (Get(call.function).typed_count > 0) KeepValue(thread, call, 0, ctx);
  call.end = thread.last_time;
  PopFrame(thread, tramp_raw_stack(ctx), call.start);
}

}  // namespace

int LogCall(uint64_t* ctx) {
  Thread* const thread = OwnThread();
  if (tramp_session_is_return(ctx) != 0) {
    const Ref<Call> call{*tramp_session_cookie(ctx)};
    if (call && thread != nullptr) EndCall(*thread, Get(call), ctx);
    return 0;
  }
  const Ref<Function> function{tramp_attach_cookie(ctx)};
  const uint64_t call = function && thread != nullptr
                            ? BeginCall(*thread, function, ctx, __builtin_return_address(0))
                            : 0;
  if (call == 0) CountDropped();
  if (call != 0 && Get(function).has_exit != 0) *tramp_session_cookie(ctx) = call;
  return 0;
}

}  // namespace trampc::tracelog
