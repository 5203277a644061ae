// Runs a Linux spec's code for real, as the kernel would, and says whether it behaved. It shares
// nothing with the checker, and knows the ABI of 7.3.6 by heart.
#pragma once

#include <string>

#include "compiler/spec/spec.h"

namespace trampc::testing {

// Empty if every trial went right. The code runs in a child process.
std::string FindMisbehaviour(const Spec& spec);

}  // namespace trampc::testing
