// Slow tests have a short form, for the sanitizers. TRAMPC_SHORT asks for it.
#pragma once

#include <cstdlib>

namespace trampc::testing {

inline bool IsShortRun() { return std::getenv("TRAMPC_SHORT") != nullptr; }

}  // namespace trampc::testing
