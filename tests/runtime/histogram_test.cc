#include <doctest/doctest.h>

#include <random>

#include "runtime/tracer/log.h"

namespace trampc::tracelog {
namespace {

TEST_CASE("a time falls in the bucket of its power of two, or in the last") {
  std::mt19937_64 random(19);
  for (int round = 0; round < 20'000; ++round) {
    Header log{};
    log.scaled_ns_per_tick = (1 << 29) + random() % (uint64_t{1} << 32);
    const uint64_t ticks = random() >> (16 + round % 48);
    const auto nanoseconds = static_cast<__uint128_t>(ticks) * log.scaled_ns_per_tick >> 32;
    size_t expected = 0;
    while (expected + 1 < Totals::kBuckets && nanoseconds >= uint64_t{2} << expected) ++expected;
    REQUIRE(BucketOf(log, ticks) == expected);
  }
}

}  // namespace
}  // namespace trampc::tracelog
