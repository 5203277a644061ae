// Signatures of common C library functions: systems ship that library without DWARF.
#pragma once

#include <string_view>

namespace trampc::runtime {

// Empty for a function that is not listed.
std::string_view LibcPrototype(std::string_view name);

}  // namespace trampc::runtime
