#pragma once

#include <vector>

#include "cli/command.h"

namespace trampc::cli {

// In the order of `trampc --help`.
std::vector<Command> Commands();

}  // namespace trampc::cli
