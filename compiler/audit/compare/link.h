// Does to a spec's code what the linker did to the stub that it is compared with.
#pragma once

#include <string>
#include <vector>

#include "compiler/audit/binary/stub.h"

namespace trampc::audit {

// Fills the holes of `code`, which stands where the stub does, from the symbols of the stub's file.
// Returns the names for which that has no one address within reach.
std::vector<std::string> LinkLike(const Stub& stub, MachineCode& code);

}  // namespace trampc::audit
