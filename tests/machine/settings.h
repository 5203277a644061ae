// Lets a longer run, or another seed, be asked for without a rebuild.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <string>

namespace trampc::testing {

inline uint64_t NumberFromEnvironment(const char* name, uint64_t otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::stoull(text) : otherwise;
}

}  // namespace trampc::testing
