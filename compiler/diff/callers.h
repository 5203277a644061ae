// Compares how two specs are entered and left: `caller`, and the claims of `on`.
#pragma once

#include "compiler/diff/difference.h"
#include "compiler/diff/side.h"

namespace trampc::diff {

// Of a setting whose change is no break in itself, as the new code is held to the old value.
inline constexpr const char* kCallerTopic = "caller";

void CompareCallers(Side& before, Side& after, Differences& differences);

}  // namespace trampc::diff
