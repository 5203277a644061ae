#include "compiler/instantiate/work_limit.h"

#include <utility>

namespace trampc {
namespace {

thread_local WorkLimit* innermost = nullptr;

}  // namespace

WorkLimit::WorkLimit(size_t steps) : most_(steps), outer_(std::exchange(innermost, this)) {}

WorkLimit::~WorkLimit() { innermost = outer_; }

void WorkLimit::Charge(size_t steps) {
  if (innermost == nullptr) return;
  if (steps > innermost->most_ - innermost->spent_) throw Reached{};
  innermost->spent_ += steps;
}

size_t WorkLimit::Spent() { return innermost->spent_; }

}  // namespace trampc
