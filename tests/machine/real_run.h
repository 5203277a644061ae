// Runs a trampoline for real, among a caller, hooks and a body that spoil all they may and verify
// all they are promised. It shares nothing with the checker.
#pragma once

#include <string>

#include "tests/machine/processor.h"
#include "tests/machine/trampoline.h"

namespace trampc::testing {

// Of the body or a hook.
uint64_t RoutineAddress(const Processor& processor, std::string_view name);

// Runs the code that is loaded, from `runs` random states. Empty if nothing went wrong.
std::string FindMisbehaviour(const Trampoline& trampoline, Processor& processor, Random& random,
                             int runs);

}  // namespace trampc::testing
