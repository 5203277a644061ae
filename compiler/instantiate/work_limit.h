// A limit on the work of many cases together. It counts steps, not time, so every run agrees.
#pragma once

#include <cstddef>

namespace trampc {

// While one lives, it is charged for all that its thread evaluates and runs.
class WorkLimit {
 public:
  struct Reached {};

  explicit WorkLimit(size_t steps);
  ~WorkLimit();
  WorkLimit(const WorkLimit&) = delete;
  WorkLimit& operator=(const WorkLimit&) = delete;

  // Throws Reached.
  static void Charge(size_t steps);
  // What the latest limit of this thread has been charged.
  static size_t Spent();

 private:
  size_t most_;
  size_t spent_ = 0;
  WorkLimit* outer_;
};

}  // namespace trampc
