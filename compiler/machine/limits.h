// Where the machine draws its lines.
#pragma once

#include <cstdint>

namespace trampc::machine {

// Code may round an address in the stack to this, at the cost of a run for each residue.
inline constexpr int64_t kLargestRounding = 4096;

// Code that is wrong about how it was entered reads this far past the arguments. What it finds
// there makes a better finding than the read does.
inline constexpr int64_t kWordsPastArguments = 2;

// A call may go a little past a hook's address, such as over a landing pad.
inline constexpr int64_t kFarthestEntry = 64;

// A claim about more bytes is split.
inline constexpr int64_t kWidestPlace = 4096;

}  // namespace trampc::machine
