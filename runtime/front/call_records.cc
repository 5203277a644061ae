// A call that longjmp or an exception has left never frees its record. But two calls that are both
// under way cannot have their return addresses in one word of the stack, unless the second is a
// tail call. So a record is dead once a later call, which is no tail call, has used its word.
//
// That is untrue of coroutines that copy their stacks away and back. So no record is taken back
// while a pool is small, nor the first time that it seems dead, nor ever once such a record has
// returned.
#include "runtime/front/call_records.h"

#include <sys/mman.h>

#include "runtime/base/address.h"
#include "runtime/base/system_call.h"
#include "runtime/front/lookups.h"

namespace trampc::runtime {

struct RecordPool::Block {
  CallRecord* begin() { return reinterpret_cast<CallRecord*>(this + 1); }
  CallRecord* end() { return begin() + size; }

  Block* next;
  uint64_t size;
};

namespace {

constexpr uint32_t kFirstRecords = 48;
constexpr uint32_t kDoubtFrom = 3000;
constexpr uint32_t kMostRecords = 1 << 19;  // A pool that has as many grows no more.

bool copies_stacks;

template <typename T>
T* MapZeroes(uint64_t size) {
  const long start =
      SystemCall(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
  return start < 0 ? nullptr : At<T>(start);
}

void ForEachRecord(const RecordPool& pool, const auto& visit) {
  for (RecordPool::Block* block = pool.blocks; block != nullptr; block = block->next) {
    for (CallRecord& record : *block) visit(record);
  }
}

// Another thread frees it, if a coroutine has moved there.
uint64_t SlotOf(const CallRecord& record) {
  return __atomic_load_n(&record.slot_in_use, __ATOMIC_ACQUIRE);
}

bool IsTailCall(const CallRecord& record) {
  return IsGeneratedCode(record.return_to) && tramp_is_tail_call(&record.return_to) != 0;
}

// The number of the last call from each word of the stack.
class LastCalls {
 public:
  explicit LastCalls(uint64_t most) : size_(2 * most + 1), entries_(MapZeroes<Entry>(bytes())) {}
  ~LastCalls() {
    if (exists()) SystemCall(SYS_munmap, entries_, bytes());
  }
  LastCalls(const LastCalls&) = delete;
  LastCalls& operator=(const LastCalls&) = delete;

  bool exists() const { return entries_ != nullptr; }
  uint64_t& operator[](uint64_t slot) {
    uint64_t at = (slot * 0x9e3779b97f4a7c15 >> 32) % size_;
    while (entries_[at].slot != 0 && entries_[at].slot != slot) at = (at + 1) % size_;
    entries_[at].slot = slot;
    return entries_[at].number;
  }

 private:
  struct Entry {
    uint64_t slot;
    uint64_t number;
  };

  uint64_t bytes() const { return size_ * sizeof(Entry); }

  uint64_t size_;
  Entry* entries_;
};

void FreeDeadRecords(const RecordPool& pool) {
  LastCalls last(pool.size);
  if (!last.exists()) return;
  ForEachRecord(pool, [&](const CallRecord& record) {
    const uint64_t slot = SlotOf(record);
    if (record.doubted_number != 0 && (slot == 0 || record.call_number != record.doubted_number))
      __atomic_store_n(&copies_stacks, true, __ATOMIC_RELAXED);
    if (slot != 0 && !IsTailCall(record) && last[slot] < record.call_number)
      last[slot] = record.call_number;
  });
  if (__atomic_load_n(&copies_stacks, __ATOMIC_RELAXED)) return;
  ForEachRecord(pool, [&](CallRecord& record) {
    const uint64_t slot = SlotOf(record);
    if (record.doubted_number != 0) {
      record.slot_in_use = record.doubted_number = 0;
    } else if (slot != 0 && record.call_number < last[slot]) {
      record.doubted_number = record.call_number;
    }
  });
}

void AddFree(ThreadRecords& thread, CallRecord& record) {
  record.home_pool = thread.pool;
  record.next_free = thread.first_free;
  thread.first_free = &record;
}

bool Grow(ThreadRecords& thread) {
  RecordPool& pool = *thread.pool;
  if (pool.size >= kMostRecords) return false;
  const uint32_t more = pool.size > 0 ? pool.size : kFirstRecords;
  auto* block = MapZeroes<RecordPool::Block>(sizeof(RecordPool::Block) + more * sizeof(CallRecord));
  if (block == nullptr) return false;
  *block = {pool.blocks, more};
  pool.blocks = block;
  pool.size += more;
  for (CallRecord& record : *block) AddFree(thread, record);
  return true;
}

}  // namespace

bool EnsureFreeRecord(ThreadRecords& thread) {
  RecordPool& pool = *thread.pool;
  if (thread.first_free != nullptr) return true;
  if (pool.rest > 0) return --pool.rest, false;
  const SignalsHeld held;
  if (pool.size >= kDoubtFrom) FreeDeadRecords(pool);
  uint32_t found = 0;
  ForEachRecord(pool, [&](CallRecord& record) {
    // The pool may come from a thread that has ended.
    if (thread.calls_begun < record.call_number) thread.calls_begun = record.call_number;
    if (SlotOf(record) != 0) return;
    AddFree(thread, record);
    ++found;
  });
  if (found <= pool.size / 4 && !Grow(thread)) pool.rest = pool.size / 4;
  return thread.first_free != nullptr;
}

}  // namespace trampc::runtime
