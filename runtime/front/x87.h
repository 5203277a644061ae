// Lets a trampoline set aside a result of type long double, of which it does not know.
#pragma once

#include "runtime/base/front.h"

namespace trampc::runtime {

void DescribeX87(Front& described);

}  // namespace trampc::runtime
