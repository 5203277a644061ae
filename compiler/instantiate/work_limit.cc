#include "compiler/instantiate/work_limit.h"

#include <utility>

namespace trampc {
namespace {

thread_local WorkLimit* innermost = nullptr;

}  // namespace

WorkLimit::WorkLimit(size_t steps) : left_(steps), outer_(std::exchange(innermost, this)) {}

WorkLimit::~WorkLimit() { innermost = outer_; }

void WorkLimit::Charge(size_t steps) {
  if (innermost == nullptr) return;
  if (steps > innermost->left_) throw Reached{};
  innermost->left_ -= steps;
}

}  // namespace trampc
