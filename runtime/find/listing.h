// What `trampc functions` says of a file, which need not be loaded.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "compiler/abi/signature.h"

namespace trampc::runtime {

struct ListedFunction {
  std::string name;
  uint64_t address = 0;  // In the file.
  std::string method;    // Empty if it cannot be hooked.
  std::string reason;    // Why its entry cannot be patched.
  std::string why_no_exit;
  std::optional<Signature> signature;
};

// In the order of their addresses. With `has_threads`, it is as if other threads were running.
// Throws Failure.
std::vector<ListedFunction> ListFunctions(const std::string& path, const std::string& pattern,
                                          bool has_threads);

}  // namespace trampc::runtime
