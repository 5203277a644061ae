// The part of `trampc trace` that makes the log, and runs the program until it ends.
#pragma once

#include <csignal>
#include <span>
#include <string>
#include <unordered_map>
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

  // Runs the program in a child, and passes on the signals that would end this process. It goes on
  // until no traced process is left, or a signal comes after the child has ended. Returns the
  // child's status, as `wait` gives it.
  int Run(runtime::LaunchOptions options);

  std::span<const char> bytes() const { return {reinterpret_cast<const char*>(log_), size_}; }

  // The program may write anywhere in the log, so these are kept apart.
  uint64_t scaled_ns_per_tick = 0;
  uint64_t start_time = 0;
  uint64_t kill_time = 0;  // When a signal ended the first process, or 0.
  int process_id = 0;
  bool is_cut_short = false;  // Some traced process is still running.
  // When each thread that had a call under way was last found alive, by its offset.
  std::unordered_map<uint64_t, uint64_t> last_seen;

 private:
  bool HasTracedProcess() const;
  void LookAtThreads();
  // Returns the number of a signal that has come meanwhile and asks this process to end, or 0.
  int Pause(const sigset_t& awaited, bool passes_on);

  int descriptor_ = -1;
  uint64_t size_;
  Header* log_ = nullptr;
};

}  // namespace trampc::tracelog
