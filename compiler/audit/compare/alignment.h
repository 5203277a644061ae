// Pairs the items of two long lists, in order.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace trampc::audit {

// The index pairs of a common subsequence. It is a longest one if at most 2,048 items are left
// out; past that, time stays linear in their number.
std::vector<std::pair<size_t, size_t>> Align(std::span<const uint64_t> a,
                                             std::span<const uint64_t> b);

}  // namespace trampc::audit
