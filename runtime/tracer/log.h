// The memory that `trampc trace` shares with the programs that it traces. It outlives them, so a
// crash loses nothing. Nothing in it is ever freed, and it starts as zeroes.
#pragma once

#include <cstddef>
#include <cstdint>

namespace trampc::tracelog {

// How far from the log's start a T lies. 0 is none.
template <typename T>
struct Ref {
  explicit operator bool() const { return offset != 0; }

  uint64_t offset;
};

// A record is followed by an array.
template <typename Item, typename Record>
Item* ItemsAfter(Record* record) {
  return reinterpret_cast<Item*>(record + 1);
}

// Its bytes follow, and a NUL.
struct Text {
  uint32_t size;
  uint32_t is_cut;
};

struct Pattern {
  Ref<Pattern> next;
  Ref<Text> text;
  Ref<Text> complaint;  // Why it matched nothing at the start.
  uint64_t matches;
};

struct Typed {
  Ref<Text> name;
  int32_t ctx_index;  // These four are as in tramp_typed.
  int32_t stack_index;
  uint32_t size;
  uint16_t type_class;
  uint16_t is_string;
};

// Followed by a Typed for its result and for each argument, if they are known.
struct Function {
  Ref<Function> next_in_bucket;
  Ref<Pattern> pattern;
  Ref<Text> name;
  Ref<Text> file;
  uint64_t address;
  uint32_t typed_count;
  uint8_t is_variadic;
  uint8_t has_exit;
  uint8_t is_hooked_at_entry;
};

struct Value {
  uint64_t word;
  Ref<Text> text;  // What it points at, if it is a string that could be read.
};

// For the tree. Followed by a Value for each Typed of its function.
struct Call {
  Ref<Call> next;
  Ref<Function> function;
  uint64_t depth;
  uint64_t start;  // Times are in ticks of the processor's counter.
  uint64_t end;    // 0 until it returns.
};

// For the summary: what one thread has spent in one function.
struct Totals {
  static constexpr size_t kBuckets = 40;

  Ref<Totals> next;
  Ref<Function> function;
  uint64_t calls;
  uint64_t under_way;
  uint64_t total;  // A call inside another of the same function adds nothing to this.
  uint64_t self;
  uint64_t returns[kBuckets];  // Bucket N counts the calls of 2^N ns or more, but not twice that.
};

struct TableEntry {
  Ref<Function> function;
  Ref<Totals> totals;
};

// A call that is under way. A thread keeps these, and uses them again.
struct Frame {
  Ref<Frame> outer;
  Ref<Frame> inner;
  Ref<Call> call;
  Ref<Totals> totals;
  uint64_t stack;  // Where its return address is.
  uint64_t return_address;
  uint64_t trampoline;  // An address in it.
  uint64_t is_tail_call;
  uint64_t depth;
  uint64_t start;
  uint64_t in_callees;
};

struct Thread {
  Ref<Thread> next;
  Ref<Text> program;
  int32_t process_id;
  int32_t id;
  uint64_t last_time;
  Ref<Frame> top;  // The outermost stands for no call.
  Ref<Call> first_call;
  Ref<Totals> first_totals;

  // The rest is of use only to the thread.
  uint64_t process_start;
  uint64_t thread_pointer;
  uint64_t room;  // Its own part of the log: from here, `room_left` bytes.
  uint64_t room_left;
  uint64_t room_taken;
  Ref<Call> last_call;
  Ref<TableEntry> table;  // A hash table.
  uint64_t table_size;
  uint64_t totals_count;
};

struct Header {
  uint64_t size;
  uint64_t is_summary;
  uint64_t scaled_ns_per_tick;  // Times 2^32.
  Ref<Pattern> first_pattern;
  alignas(64) uint64_t used;  // It may pass `size`.
  Ref<Thread> last_thread;
  uint64_t dropped;  // Calls for which there was no room.
  uint64_t misses;
};

inline uint64_t Now() { return __builtin_ia32_rdtsc(); }

// The counters of two processors may differ a little.
inline uint64_t Between(uint64_t start, uint64_t end) { return end > start ? end - start : 0; }

inline uint64_t InNanoseconds(const Header& log, uint64_t ticks) {
  return static_cast<__uint128_t>(ticks) * log.scaled_ns_per_tick >> 32;
}

// AMD's `bsr` is slow. A processor that lacks `lzcnt` runs it as `bsr`, which counts from the other
// end; what it makes of 1 tells which it was.
inline size_t HighestBit(uint64_t number) {
  const auto count = [](uint64_t it) {
    asm("lzcnt %0, %0" : "+r"(it) : : "cc");
    return it;
  };
  return count(number) ^ count(1);
}

inline size_t BucketOf(const Header& log, uint64_t ticks) {
  // Up to four seconds, there is no need for the slow shift of 128 bits.
  uint64_t scaled = 0;
  if (!__builtin_mul_overflow(ticks, log.scaled_ns_per_tick, &scaled)) [[likely]]
    return HighestBit(scaled >> 32 | 1);
  const size_t bucket = HighestBit(InNanoseconds(log, ticks) | 1);
  return bucket < Totals::kBuckets ? bucket : Totals::kBuckets - 1;
}

// Returns the offset of so many zeroes, or 0 if the log is full.
inline uint64_t Take(Header& log, uint64_t size) {
  if (__atomic_load_n(&log.used, __ATOMIC_RELAXED) + size > log.size) return 0;
  const uint64_t start = __atomic_fetch_add(&log.used, (size + 7) / 8 * 8, __ATOMIC_RELAXED);
  return start + size <= log.size ? start : 0;
}

template <typename T>
T* In(Header& log, Ref<T> ref) {
  return reinterpret_cast<T*>(reinterpret_cast<char*>(&log) + ref.offset);
}

// `room` is the offset of sizeof(Text) + size + 1 zeroes, or 0.
inline Ref<Text> PutText(Header& log, uint64_t room, const char* bytes, size_t size) {
  if (room == 0) return {};
  Text* text = In(log, Ref<Text>{room});
  text->size = static_cast<uint32_t>(size);
  for (size_t i = 0; i < size; ++i) ItemsAfter<char>(text)[i] = bytes[i];
  return {room};
}

inline Ref<Text> AddText(Header& log, const char* bytes) {
  size_t size = 0;
  while (bytes[size] != '\0') ++size;
  return PutText(log, Take(log, sizeof(Text) + size + 1), bytes, size);
}

}  // namespace trampc::tracelog
