// Where unwinders and gdb look for generated code.
#pragma once

#include "runtime/base/front.h"

namespace trampc::runtime {

void DescribeLookups(Front& described);

bool IsGeneratedCode(uint64_t address);

}  // namespace trampc::runtime
