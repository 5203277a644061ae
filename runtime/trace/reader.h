// Reads a log. A program that went wrong may have written anything there, and its children
// may still be writing. So every offset is checked, and every list is cut short if it does not end.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/trace/recording.h"

namespace trampc::tracelog {

class Reader {
 public:
  explicit Reader(const Recording& recording);

  const Header& header() const { return *reinterpret_cast<const Header*>(bytes_.data()); }

  // Null unless it lies in the log, with `extra` bytes after it.
  template <typename T>
  const T* Find(Ref<T> ref, uint64_t extra = 0) const {
    const bool is_inside = ref && ref.offset % 8 == 0 && ref.offset < bytes_.size() &&
                           sizeof(T) + extra <= bytes_.size() - ref.offset;
    return is_inside ? reinterpret_cast<const T*>(bytes_.data() + ref.offset) : nullptr;
  }

  // Empty unless they lie in the log.
  template <typename Item, typename Record>
  std::span<const Item> Items(Ref<Record> ref, uint32_t count) const {
    const Record* record = Find(ref, uint64_t{count} * sizeof(Item));
    return record != nullptr ? std::span(ItemsAfter<const Item>(record), count)
                             : std::span<const Item>();
  }

  // Calls `visit(ref, record)` along a list, which ends if it comes back to a record.
  template <typename T>
  void ForEach(Ref<T> ref, Ref<T> T::*next, const auto& visit) const {
    uint64_t mark = 0;
    for (uint64_t count = 1; ref.offset != mark; ++count) {
      const T* record = Find(ref);
      if (record == nullptr) return;
      visit(ref, *record);
      if ((count & (count - 1)) == 0) mark = ref.offset;
      ref = record->*next;
    }
  }

  uint64_t OffsetOf(const void* record) const {
    return static_cast<const char*>(record) - bytes_.data();
  }
  std::string_view TextOf(Ref<Text> ref) const;
  // As the user would write it: demangled, or with its file if it has only an address.
  std::string TitleOf(const Function& function) const;

  // In the order in which they began.
  const std::vector<const Thread*>& threads() const { return threads_; }
  // Until when its unfinished calls are known to have gone on.
  uint64_t EndOf(const Thread& thread) const;
  uint64_t Nanoseconds(uint64_t ticks) const;
  uint64_t SinceStart(uint64_t time) const {
    return Nanoseconds(Between(recording_.start_time, time));
  }

 private:
  const Recording& recording_;
  std::span<const char> bytes_;
  std::vector<const Thread*> threads_;
  const Thread* main_thread_ = nullptr;
};

// With three digits, as in "1.25 ms".
std::string FormatDuration(uint64_t nanoseconds);

}  // namespace trampc::tracelog
