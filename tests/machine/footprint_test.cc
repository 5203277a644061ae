// Runs random instructions, and demands that they change nothing outside their footprints.
// TRAMPC_SEED picks other instructions.
#include <doctest/doctest.h>

#include <algorithm>
#include <set>

#include "compiler/isa/decode.h"
#include "tests/isa/zydis_encoder.h"
#include "tests/machine/settings.h"

namespace trampc::testing {
namespace {

// With a valid opcode map, and often with no third register, mask or broadcast.
Bytes RandomEvexPrefix(Random& random) {
  const bool is_plain = random.OneIn(2);
  const uint8_t map = (random.Bits() & 0xf0) | random.Between(1, 3);
  const uint8_t third = random.Bits() | (is_plain ? 0x7c : 0x04);
  const uint8_t length_and_mask = is_plain ? random.Below(3) << 5 | 0x08 : random.Bits();
  return {0x62, map, third, length_and_mask};
}

Bytes RandomInstruction(Random& random) {
  Bytes bytes = FromHex(random.Pick({"", "", "66", "f2", "f3", "48", "6648", "f348"}));
  for (const uint8_t byte : FromHex(random.Pick({"", "0f", "0f", "0f38", "0f3a"}))) {
    bytes.push_back(byte);
  }
  // With a valid opcode map, and often with the third register unused.
  const uint8_t vex = random.Bits() | (random.OneIn(2) ? 0x78 : 0);
  if (random.OneIn(3)) bytes = {0xc4, static_cast<uint8_t>(0xe0 | random.Between(1, 3)), vex};
  if (random.OneIn(4)) bytes = RandomEvexPrefix(random);
  while (bytes.size() < isa::kLongestInstruction) bytes.push_back(random.Bits());
  bytes.resize(isa::Decode(bytes).length);
  return bytes;
}

// Copies what the footprint allows to change from `after`, so that the two should be equal.
void AllowRegister(const isa::Operand& reg, const ProcessorState& after, ProcessorState& expected) {
  const int number = NumberOf(reg.reg);
  if (IsGeneral(reg.reg)) {
    const uint64_t mask = ~uint64_t{0} >> (64 - 8 * reg.width) << (reg.is_high ? 8 : 0);
    expected.general[number] ^= (expected.general[number] ^ after.general[number]) & mask;
  }
  if (IsVector(reg.reg)) std::memcpy(&expected.vectors[number], &after.vectors[number], reg.width);
  if (IsMask(reg.reg)) expected.masks[number] = after.masks[number];
}

uint64_t AddressIn(const ProcessorState& state, const isa::Operand& memory) {
  const auto value = [&](Register id) { return IsGeneral(id) ? state.general[id] : 0; };
  return value(memory.reg) + value(memory.index) * memory.scale + memory.number;
}

// The test's own thread-local memory lies behind fs.
bool StaysInBounds(const isa::Footprint& footprint) {
  return !footprint.jumps && !footprint.has_loose_memory && !footprint.changes_segments &&
         std::ranges::all_of(footprint.writes, [](const isa::Operand& operand) {
           return operand.segment == Segment::kNone;
         });
}

TEST_CASE("an instruction changes only what its footprint says") {
  if (!CanRunCode()) return;
  Processor processor;
  Random random(NumberFromEnvironment("TRAMPC_SEED", 5));
  const std::span<uint8_t> stack = processor.stack();
  random.Fill(stack);
  std::set<std::string_view> mnemonics;
  for (int round = 0; round < 150000; ++round) {
    const Bytes bytes = RandomInstruction(random);
    const isa::Footprint footprint = isa::FootprintOf(bytes);
    // A wrong footprint must not be all that keeps a random call from the kernel or a hypervisor.
    if (IsSystemInstruction(bytes) || !StaysInBounds(footprint)) continue;

    ProcessorState before = processor.RandomState(random);
    before.rip = processor.code_address();
    for (int i = 0; i < kGeneralRegisters; ++i) {
      if (!random.OneIn(4)) before.general[i] = AddressOf(&stack[4096 + 64 * random.Below(256)]);
    }
    Bytes expected_stack(stack.begin(), stack.end());
    processor.Load(bytes);
    ProcessorState after = before;
    if (processor.Run(after).signal != SIGTRAP) continue;
    mnemonics.insert(footprint.mnemonic);

    ProcessorState expected = before;
    for (const isa::Operand& written : footprint.writes) {
      if (written.is_register()) AllowRegister(written, after, expected);
      const uint64_t start = AddressIn(before, written) - AddressOf(stack.data());
      for (uint64_t i = start; written.is_memory() && i != start + written.width; ++i) {
        if (i < stack.size()) expected_stack[i] = stack[i];
      }
    }
    INFO(Disassembled(bytes));
    CHECK(after.rip == before.rip + bytes.size() + 1);
    CHECK(after.general == expected.general);
    CHECK(after.vectors == expected.vectors);
    CHECK(after.masks == expected.masks);
    CHECK(std::memcmp(stack.data(), expected_stack.data(), stack.size()) == 0);
    const uint64_t kept_flags =
        (isa::kStatusFlags | isa::kDirection) & ~(footprint.flags.writes | footprint.flags.spoils);
    CHECK(((after.flags ^ before.flags) & kept_flags) == 0);
    CHECK((footprint.changes_mxcsr || ((after.mxcsr ^ before.mxcsr) & ~kMxcsrStatusBits) == 0));
    CHECK((footprint.changes_x87 || after.x87_in_use == 0));
    CHECK((footprint.changes_x87_control || after.x87_control == before.x87_control));
  }
  CHECK(mnemonics.size() > 500);
}

}  // namespace
}  // namespace trampc::testing
