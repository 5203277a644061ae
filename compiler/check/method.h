// How the cases behind a result were chosen.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace trampc {

// Only the first two can be exhaustive.
enum class Method : uint8_t { kEnumeration, kProof, kSearch, kGiven };

constexpr std::string_view MethodName(Method method) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"enumeration", "proof", "search", "given"});
  return kNames[static_cast<size_t>(method)];
}

}  // namespace trampc
