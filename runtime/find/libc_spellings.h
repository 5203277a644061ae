// glibc's headers turn a call of one function into a call of another: `open` into `open64`, `read`
// into `__read_chk`.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace trampc::runtime {

struct Spelling {
  static constexpr uint8_t kAtEnd = UINT8_MAX;

  std::string usual_name;
  // The integer arguments that the usual function does not take.
  uint8_t first_extra = kAtEnd;
  uint8_t extras = 0;
};

// Goes by the symbol alone, so the C library may have no function of such a usual name.
std::vector<Spelling> ReadLibcSpellings(std::string_view symbol);

}  // namespace trampc::runtime
