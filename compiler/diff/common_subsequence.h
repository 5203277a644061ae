#pragma once

#include <string>
#include <utility>
#include <vector>

namespace trampc::diff {

// The index pairs of a longest common subsequence. Where the middles that differ are too long to
// search, only the common ends are paired.
std::vector<std::pair<size_t, size_t>> CommonSubsequence(const std::vector<std::string>& a,
                                                         const std::vector<std::string>& b);

}  // namespace trampc::diff
