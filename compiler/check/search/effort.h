// How long a search goes on, in the steps of WorkLimit. A second has some 200 million.
#pragma once

#include <cstddef>

namespace trampc::search {

inline constexpr size_t kShortEffort = 12'000'000;  // Before a proof.
inline constexpr size_t kFullEffort = 130'000'000;
inline constexpr size_t kListingEffort = 2'000'000'000;  // To run every case, if they are few.

}  // namespace trampc::search
