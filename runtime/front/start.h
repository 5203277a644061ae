// How the front gets its engine.
#pragma once

#include "runtime/base/front.h"

namespace trampc::runtime {

// Fills in the front's private namespace and stack. Null after a failure, with the reason in `why`.
StartEngine* LoadEngine(Front& described, const char*& why);

// Loads and starts it the first time, which is as the front's constructor runs if not before.
const Engine* TheEngine(const char** why = nullptr);

}  // namespace trampc::runtime
