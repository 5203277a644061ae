// The functions of <trampc/runtime.h>.
#pragma once

#include "runtime/base/front.h"

namespace trampc::runtime {

// Without `start_run`.
Engine ApiFunctions();

}  // namespace trampc::runtime
