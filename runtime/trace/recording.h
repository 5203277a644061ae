// The part of `trampc trace` that makes the log, and runs the program until it ends.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "runtime/launch/launch.h"
#include "runtime/tracer/log.h"

namespace trampc::tracelog {

// Its functions throw UsageError.
class Recording {
 public:
  Recording(const std::vector<std::string>& patterns, bool is_summary, uint64_t size);
  ~Recording();
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;

  // Runs the program in a child, and passes on the signals that would end this process. Returns the
  // child's status, as `wait` gives it.
  int Run(runtime::LaunchOptions options);

  std::span<const char> bytes() const { return {reinterpret_cast<const char*>(log_), size_}; }

  // The program may write anywhere in the log, so these are kept apart.
  uint64_t scaled_ns_per_tick = 0;
  uint64_t start_time = 0;
  uint64_t end_time = 0;
  int process_id = 0;

 private:
  int descriptor_ = -1;
  uint64_t size_;
  Header* log_ = nullptr;
};

}  // namespace trampc::tracelog
