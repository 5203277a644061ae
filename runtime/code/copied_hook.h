// The code of a small hook, to be run in a trampoline in place of a call.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace trampc::runtime {

struct CopiedHook {
  // Four bytes that hold `target` less their own address.
  struct Hole {
    uint32_t offset;
    uint64_t target;

    auto operator<=>(const Hole&) const = default;
  };

  // Writes the code to `out`, for it to run at `address`.
  void Stamp(uint64_t address, uint8_t* out) const;
  auto operator<=>(const CopiedHook&) const = default;

  std::vector<uint8_t> code;  // It ends by running past its last byte.
  std::vector<Hole> holes;
};

// Nothing unless the hook is short, calls nothing, and leaves the stack and the callee-saved
// registers alone. The trampoline's unwind rules then hold throughout.
std::optional<CopiedHook> CopyHook(uint64_t hook);

}  // namespace trampc::runtime
