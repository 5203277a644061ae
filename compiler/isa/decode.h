// Bytes -> an instruction of the table, by Zydis.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "compiler/isa/instructions.h"
#include "compiler/isa/registers.h"

namespace trampc::isa {

inline constexpr size_t kLongestInstruction = 15;

struct Operand {
  enum class Kind : uint8_t {
    kNone,
    kRegister,  // reg
    kMemory,    // segment:[reg + index * scale + number]; rip is the instruction's end.
    kNumber,    // number, sign-extended
    kTarget,    // `number` bytes past the instruction's end.
  };
  Kind kind = Kind::kNone;
  Register reg = kNoRegister;
  bool is_high = false;  // ah, ch, dh or bh.
  Register index = kNoRegister;
  uint8_t scale = 1;
  Segment segment = Segment::kNone;
  bool is_short_address = false;  // The address is cut to 32 bits.
  // Where `number` lies among the instruction's bytes, for a relocation to find; its size may be 0.
  uint8_t field = 0;
  uint8_t field_size = 0;
  uint16_t width = 8;  // In bytes.
  int64_t number = 0;

  static Operand Of(Register id, uint16_t width = 8) {
    return {.kind = Kind::kRegister, .reg = id, .width = width};
  }
  static Operand At(Register base, int64_t offset, uint16_t width = 8) {
    return {.kind = Kind::kMemory, .reg = base, .width = width, .number = offset};
  }
  bool is_register() const { return kind == Kind::kRegister; }
  bool is_memory() const { return kind == Kind::kMemory; }
};

struct Decoded {
  const Row* row = nullptr;  // Null if no row covers it.
  uint8_t length = 0;        // 0 if the bytes are no instruction, or end too soon.
  uint8_t count = 0;         // Of operands.
  bool repeats = false;      // It has `rep`.
  std::array<Operand, 3> operands;
};

// Decodes the first instruction. It remembers recent answers, which it finds soonest if `bytes` is
// that instruction alone. The answer lasts until this thread's next call.
const Decoded& Decode(std::span<const uint8_t> bytes);

// For a program whose threads never decode at once: they then need no destructor each.
void ShareDecodeCache();

// All that Zydis says of any instruction, hidden operands included. Addresses are by the registers
// as they were before it. A write that clears the rest of its register has the whole width.
struct Footprint {
  std::string_view mnemonic;
  std::vector<Operand> reads;
  std::vector<Operand> writes;  // Also what it may write.
  FlagEffect flags;
  bool jumps = false;             // It need not go on with the next instruction.
  bool has_loose_memory = false;  // It reaches memory beyond its operands, as `rep` does.
  bool changes_x87 = false;       // The x87 stack, which MMX shares.
  bool changes_x87_control = false;
  bool changes_mxcsr = false;     // Its control bits: any arithmetic may set the others.
  bool changes_segments = false;  // What fs: and gs: mean.
};

// Bytes that do not begin with an instruction may do anything.
Footprint FootprintOf(std::span<const uint8_t> bytes);

}  // namespace trampc::isa
