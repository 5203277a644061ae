// Whose reading of the ABI applies.
#pragma once

#include <cstdint>

namespace trampc {

// gcc and clang pass a few unusual types differently. Under kAny, such a type is refused.
enum class CCompiler : uint8_t { kAny, kGcc, kClang };

}  // namespace trampc
