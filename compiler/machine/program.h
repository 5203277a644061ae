// What the machine runs: bytes, and what their maker says of each part of them.
#pragma once

#include <cstdint>
#include <span>

#include "compiler/isa/registers.h"
#include "compiler/machine/relocation.h"

namespace trampc::machine {

// Whatever findings should point at, such as a statement of a spec. Annotations knows which.
enum class LineId : uint32_t {};
// Indexes Contract::slots.
enum class SlotId : uint32_t { kNone = UINT32_MAX };

// A symbol plus a number. With symbol 0, the number is the address.
struct Address {
  // Stands for the first byte of a program whose address has no name.
  static constexpr uint32_t kOwnCode = (1 << 22) - 1;

  uint32_t symbol = 0;
  int64_t number = 0;

  Address Plus(int64_t bytes) const {
    return {symbol, static_cast<int64_t>(static_cast<uint64_t>(number) + bytes)};
  }
  auto operator<=>(const Address&) const = default;
};

// The bytes from `offset` up to the next part. An instruction belongs to the part that holds its
// last byte, so a prefix may stand in a part of its own.
struct Part {
  uint32_t offset = 0;
  LineId line = {};
  uint32_t id = 0;              // For the maker's use.
  SlotId slot = SlotId::kNone;  // Its memory operand was written as this slot, and must stay in it.
  uint32_t pauses_passed = 0;   // If it jumps: how many pauses at the target come before the label.
  bool leaves = false;          // Its target was written as an address, not as a label.
  bool returns = false;         // It jumps to a thunk that does a `ret`.
};

// A point between instructions. If it names a slot of the contract, it says that `reg` points at
// offset `number` of the frame. At any other, the Observer may change the state.
struct Pause {
  uint32_t offset = 0;
  uint32_t id = 0;
  LineId line = {};
  Register reg = kNoRegister;
  SlotId slot = SlotId::kNone;
  int64_t number = 0;
};

// Every list is in the order of its offsets. The first part begins at 0.
struct Program {
  std::span<const uint8_t> bytes;
  std::span<const Relocation> relocations;
  std::span<const Part> parts;
  std::span<const Pause> pauses;
  Address origin = {Address::kOwnCode};
  uint32_t entry = 0;
  LineId last_line = {};  // Blamed for running past the end.
};

}  // namespace trampc::machine
