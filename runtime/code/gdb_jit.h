// gdb's interface for generated code.
#pragma once

#include <vector>

#include "runtime/base/records.h"

namespace trampc::runtime {

// Gives gdb, attached now or later, one object with the names and unwind data of `images`.
void AnnounceToGdb(std::vector<const Image*> images);

}  // namespace trampc::runtime
