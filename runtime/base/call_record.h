// Where a call waits for its exit hooks, if its function has no signature. Trampolines read and
// write these as specs/userspace/call-record.tramp says.
#pragma once

#include <cstddef>
#include <cstdint>

namespace trampc::runtime {

struct RecordPool;

struct CallRecord {
  CallRecord* next_free;
  RecordPool* home_pool;
  uint64_t slot_in_use;  // The address of the word that held `return_to`; 0 if the record is free.
  uint64_t call_number;
  uint64_t return_to;
  uint64_t callers_rbx;
  uint64_t waiting_words[34];
  uint64_t doubted_number;  // The call number that it had when its call seemed to have been left.
};

}  // namespace trampc::runtime
