// Machine code as people copy it from a debugger, objdump or a C array.
#pragma once

#include <string>
#include <string_view>

#include "compiler/audit/binary/machine_code.h"

namespace trampc::audit {

// Its origin is the address in front of the first line, or 0. Throws InputError.
MachineCode ParseHexDump(const std::string& file, std::string_view text);

}  // namespace trampc::audit
