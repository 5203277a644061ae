// Compares views at structs. What they promise depends on no case, so a witness is an access.
#pragma once

#include <string>
#include <vector>

#include "compiler/diff/difference.h"

namespace trampc::diff {

struct AccessDifference {
  Difference difference;
  uint32_t offset = 0;
  uint32_t size = 0;
  bool is_write = false;
};

std::vector<AccessDifference> CompareStructViews(const Spec& before, const Spec& after);

}  // namespace trampc::diff
