// A line on the terminal that says how far a long proof has come.
#pragma once

#include <chrono>
#include <mutex>
#include <string>

#include "compiler/check/prove/effort.h"

namespace trampc::cli {

// It writes nothing unless standard error is a terminal, and clears its line when it goes.
class ProgressLine {
 public:
  explicit ProgressLine(std::string subject) : subject_(std::move(subject)) {}
  ~ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;

  prove::Progress Reporter();

 private:
  std::string subject_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::mutex mutex_;
  bool is_shown_ = false;
};

}  // namespace trampc::cli
