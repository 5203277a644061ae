// The parts of an emitter that are written by hand, and the names that they take.
#pragma once

#include <string_view>

#include "backend_x86/emitter/definitions.h"

namespace trampc::emitter {

std::string_view InterfaceSource();
std::string_view TestMainSource();

// With all of support.inc.
Definitions NewDefinitions();

}  // namespace trampc::emitter
