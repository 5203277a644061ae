// Gives each thread free call records, and takes back those of calls that will never return.
#pragma once

#include "runtime/base/call_record.h"

namespace trampc::runtime {

// Only one thread at a time takes records from it.
struct RecordPool {
  struct Block;

  Block* blocks;
  uint32_t size;
  uint32_t rest;  // How many calls must go without a record before it is searched again.
};

struct ThreadRecords {
  CallRecord* first_free = nullptr;
  RecordPool* pool = nullptr;
  uint64_t calls_begun = 0;
};

// Whether `first_free` now has one. The thread's guard must be set.
bool EnsureFreeRecord(ThreadRecords& thread);

}  // namespace trampc::runtime
