// The process's one Runtime, its lock, and what keeps it right across fork and dlopen.
#pragma once

#include <functional>

#include "runtime/runtime.h"

namespace trampc::runtime {

// Runs `action` with the runtime locked and up to date, and with no hooks on this thread. Then
// delivers the warnings, even if it throws.
void WithRuntime(const std::function<void(Runtime&)>& action);

void SetWarningHandler(void (*handler)(const char*, void*), void* user);

}  // namespace trampc::runtime
