// Which functions go wrong if a trampoline waits for them to return.
#pragma once

#include <string_view>

#include "runtime/modules/module.h"

namespace trampc::runtime {

// Each gives the reason, or null. This one knows only some functions of the C library.
const char* WhyNoExitByName(std::string_view name);
// This one also reads the function's code.
const char* WhyNoExit(Module& module, std::string_view name, uint64_t address, bool is_raw = true);

// While a raw exit hook waits, the caller's rbx is in no register and on no stack. This knows some
// garbage collectors that look for pointers there, by their exports.
bool HasStackScanner(const Module& module);

}  // namespace trampc::runtime
