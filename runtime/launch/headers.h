// The headers that hooks include, which the program carries with it.
#pragma once

#include <string_view>

#include "compiler/source/c_compiler.h"

namespace trampc::runtime {

std::string_view HooksHeader();
std::string_view RuntimeHeader();

// So that hooks compiled with it as an include path find <trampc/hooks.h> and <trampc/runtime.h>.
void WriteHeaders(const CompilerDirectory& directory);

}  // namespace trampc::runtime
