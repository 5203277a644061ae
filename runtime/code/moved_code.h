// A function's first instructions, made to do the same at another address.
#pragma once

#include <cstdint>
#include <span>

#include "runtime/code/shape.h"

namespace trampc::runtime {

// `bytes` are the `moved` of the function's Entry. The code ends with a jump to what follows them.
Shape MoveCode(std::span<const uint8_t> bytes, uint64_t function);

}  // namespace trampc::runtime
