// Slow tests have a short form, for the sanitizers. TRAMPC_SHORT asks for it.
#pragma once

#include <cstdint>
#include <cstdlib>

namespace trampc::testing {

inline bool IsShortRun() { return std::getenv("TRAMPC_SHORT") != nullptr; }

// Of a list of slow cases that take much the same paths, a short run tries every fourth.
inline bool IsLeftOut(size_t index) { return IsShortRun() && index % 4 != 0; }

// Lets a longer run, or another seed, be asked for without a rebuild.
inline uint64_t NumberFromEnvironment(const char* name, uint64_t otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::strtoull(text, nullptr, 10) : otherwise;
}

}  // namespace trampc::testing
