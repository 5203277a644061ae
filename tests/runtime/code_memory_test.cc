#include "runtime/code/code_memory.h"

#include <doctest/doctest.h>

#include <algorithm>

namespace trampc::runtime {
namespace {

TEST_CASE("any two places in reach of one module are within a jump of each other") {
  constexpr uint64_t kMiB = 1 << 20;
  constexpr uint64_t kStart = uint64_t{1} << 40;
  for (const uint64_t size : {uint64_t{4096}, 2 * kMiB, 200 * kMiB}) {
    Range reached{UINT64_MAX, 0};
    for (uint64_t at = kStart - 4096 * kMiB; at < kStart + 4096 * kMiB; at += kMiB) {
      if (IsInReach({at, at + kMiB}, {kStart, kStart + size}))
        reached = {std::min(reached.start, at), at + kMiB};
    }
    CHECK((reached.start < kStart && reached.end > kStart + size));
    CHECK(reached.size() <= INT32_MAX);
  }
}

}  // namespace
}  // namespace trampc::runtime
