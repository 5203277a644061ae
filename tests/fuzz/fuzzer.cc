// libFuzzer's way into a target, which the BUILD file names.
#include <cstdint>

#include "tests/fuzz/targets.h"

#ifndef TRAMPC_FUZZ_TARGET
#define TRAMPC_FUZZ_TARGET FuzzSpec
#endif

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  trampc::testing::TRAMPC_FUZZ_TARGET({reinterpret_cast<const char*>(data), size});
  return 0;
}
