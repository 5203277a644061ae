// The guard of each thread, and the list of the threads that have one.
#pragma once

#include "runtime/base/front.h"

namespace trampc::runtime {

void DescribeGuard(Front& described);

}  // namespace trampc::runtime
