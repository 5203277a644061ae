// Times calls of long f(long, long, long).
#pragma once

#include <dlfcn.h>

#include <array>
#include <cstdint>
#include <cstdlib>

#include "bench/runtime/timing.h"

namespace trampc::bench {

using Function = long(long, long, long);
using Hook = int(uint64_t*);

template <typename T>
T* Symbol(const std::string& name) {
  return reinterpret_cast<T*>(dlsym(RTLD_DEFAULT, name.c_str()));
}

// Each variant has a loop of its own: a call with several targets is predicted more slowly.
template <size_t kCopy>
__attribute__((noinline, aligned(64))) double PerCall(Function* function, long calls) {
  long sum = 0;
  const double time = Nanoseconds([&] {
    for (long i = 0; i < calls; ++i) sum += function(i, 1, 2);
  });
  if (sum != 3 * calls * (calls - 1) / 2 + 7 * calls) std::abort();
  return time / calls;
}

using Loop = double(Function*, long);

template <size_t... kCopies>
Loop* NextLoop(std::index_sequence<kCopies...>) {
  static size_t used = 0;
  return std::array{&PerCall<kCopies>...}.at(used++);
}

inline Loop* NextLoop() { return NextLoop(std::make_index_sequence<48>()); }

}  // namespace trampc::bench
