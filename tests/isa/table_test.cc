// Holds each row of the table against what Zydis says of the same instruction.
#include <Zydis/Zydis.h>
#include <doctest/doctest.h>

#include <algorithm>
#include <set>

#include "tests/isa/zydis_encoder.h"

namespace trampc::testing {
namespace {

using enum isa::Operation;
using isa::Use;

struct Reference {
  explicit Reference(const Bytes& bytes) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    REQUIRE(ZYAN_SUCCESS(
        ZydisDecoderDecodeFull(&decoder, bytes.data(), bytes.size(), &instruction, all.data())));
    for (size_t i = 0; i < instruction.operand_count_visible; ++i) {
      if (all[i].encoding != ZYDIS_OPERAND_ENCODING_MASK) uses.push_back(UseOf(all[i].actions));
    }
  }

  static Use UseOf(ZydisOperandActions actions) {
    const bool reads = (actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0;
    if ((actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) == 0) return reads ? Use::kReads : Use::kNone;
    // What may be left as it was is an input too.
    return reads || (actions & ZYDIS_OPERAND_ACTION_WRITE) == 0 ? Use::kUpdates : Use::kWrites;
  }

  isa::FlagEffect flags() const {
    const auto ours = [](ZydisAccessedFlagsMask mask) -> isa::FlagSet {
      const isa::FlagSet named = mask & (isa::kStatusFlags | isa::kDirection);
      return named | (named != mask ? isa::kSystem : 0);
    };
    const ZydisAccessedFlags& theirs = *instruction.cpu_flags;
    return {ours(theirs.tested), ours(theirs.modified | theirs.set_0 | theirs.set_1),
            ours(theirs.undefined)};
  }

  ZydisDecodedInstruction instruction;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> all;
  std::vector<Use> uses;  // Of the operands that are written down.
};

void ForEachShape(const auto& visit) {
  Random random(1);
  for (const isa::Row& row : isa::Rows()) {
    for (const Shape& shape : ShapesOf(row)) {
      for (int round = 0; round < 8; ++round) {
        Sample sample = RandomSample(shape, random);
        sample.is_locked = false;
        const Bytes bytes = EncodeByZydis(sample);
        INFO(Describe(shape), ": ", Disassembled(bytes));
        CHECK_FALSE(bytes.empty());
        // `xchg rax, rax` is encoded as `nop`.
        if (bytes.empty() || (row.operation == kExchange && bytes.back() == 0x90)) continue;
        visit(shape, sample, Reference(bytes));
      }
    }
  }
}

// What the row says, but for the differences that have a reason.
Use ExpectedUse(const Shape& shape, size_t operand) {
  const isa::Row& row = *shape.row;
  // `lea` only computes the address.
  if (row.operation == kAddress && operand == 1) return Use::kNone;
  if (operand > 0) {
    return row.operation == kExchange || row.operation == kExchangeAdd ? Use::kUpdates
                                                                       : Use::kReads;
  }
  // One row stands for the three kinds of `imul`.
  if (row.operation == kMultiplySigned && shape.operands.size() != 2) {
    return shape.operands.size() == 1 ? Use::kReads : Use::kWrites;
  }
  // These two merge their bits into the header that was there.
  if (row.operation == kSaveState || row.operation == kSaveChangedState) return Use::kUpdates;
  return row.first;
}

isa::FlagEffect ExpectedFlags(const isa::Row& row, const Reference& reference) {
  isa::FlagEffect flags = row.flags;
  const auto leave_undefined = [&](isa::FlagSet flag) {
    flags.writes &= ~flag;
    flags.spoils |= flag;
  };
  // The manual defines overflow only after a count of one. The row has that case, and the machine
  // looks at the count.
  if (row.forms.find("c1") != std::string_view::npos &&
      (reference.flags().spoils & isa::kOverflow) != 0) {
    leave_undefined(isa::kOverflow);
  }
  // Zydis 4.0 errs: the manual defines it.
  if (row.name() == "sbb" && reference.flags().spoils == isa::kAdjust)
    leave_undefined(isa::kAdjust);
  // Privilege decides which flags `popf` may change; that is no input of a program's.
  if (row.operation == kPopFlags) flags.reads |= isa::kSystem;
  // Nothing runs after a trap, so the row leaves out what its handler starts with.
  if (row.name() == "int3") flags = {.reads = isa::kSystem, .writes = isa::kSystem};
  return flags;
}

TEST_CASE("each operand is read and written as Zydis says") {
  ForEachShape([](const Shape& shape, const Sample&, const Reference& reference) {
    REQUIRE(reference.uses.size() == shape.operands.size());
    for (size_t i = 0; i < shape.operands.size(); ++i) {
      CHECK_MESSAGE(reference.uses[i] == ExpectedUse(shape, i), "operand ", i);
    }
  });
}

TEST_CASE("each flag is read, written and left undefined as Zydis says") {
  ForEachShape([](const Shape&, const Sample& sample, const Reference& reference) {
    const isa::FlagEffect expected = ExpectedFlags(*sample.row, reference);
    CHECK(reference.flags().reads == expected.reads);
    CHECK(reference.flags().writes == expected.writes);
    CHECK(reference.flags().spoils == expected.spoils);
  });
}

TEST_CASE("a row has a trait exactly where Zydis gives it") {
  ForEachShape([](const Shape&, const Sample& sample, const Reference& reference) {
    const isa::Row& row = *sample.row;
    const ZydisDecodedInstruction& theirs = reference.instruction;
    const auto has = [&](ZydisInstructionAttributes bit) { return (theirs.attributes & bit) != 0; };
    // `xchg` has one encoding for both orders of its operands.
    const bool starts_with_memory = reference.all[0].type == ZYDIS_OPERAND_TYPE_MEMORY;
    CHECK(has(ZYDIS_ATTRIB_ACCEPTS_LOCK) == (row.has(isa::kLockable) && starts_with_memory));
    CHECK(has(ZYDIS_ATTRIB_ACCEPTS_REP) == row.has(isa::kRepeatable));
    CHECK(has(ZYDIS_ATTRIB_IS_PRIVILEGED) == row.has(isa::kPrivileged));

    const auto vector = std::ranges::find_if(sample.operands, [](const isa::Operand& operand) {
      return operand.is_register() && IsVector(operand.reg);
    });
    if (vector == sample.operands.end()) return;
    CHECK((theirs.encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY) == row.has(isa::kClearsUpper));
    Sample high = sample;
    high.operands[vector - sample.operands.begin()].reg = VectorRegister(16);
    CHECK(EncodeByZydis(high).empty() != row.has(isa::kHighVectors));
  });
}

TEST_CASE("a condition holds for the flags that its opcode stands for") {
  std::set<int> codes_seen;
  ForEachShape([&](const Shape& shape, const Sample&, const Reference& reference) {
    const isa::Row& row = *shape.row;
    if (row.operation != kJumpIf && row.operation != kSetIf && row.operation != kMoveIf) return;
    const int code = reference.instruction.opcode & 15;
    codes_seen.insert(code);
    for (isa::FlagSet set = isa::kStatusFlags;; set = (set - 1) & isa::kStatusFlags) {
      const auto is = [&](isa::FlagSet flag) { return (set & flag) != 0; };
      const bool is_less = is(isa::kSign) != is(isa::kOverflow);
      const std::array by_code = {
          is(isa::kOverflow), is(isa::kCarry),  is(isa::kZero), is(isa::kCarry) || is(isa::kZero),
          is(isa::kSign),     is(isa::kParity), is_less,        is_less || is(isa::kZero)};
      REQUIRE(row.condition.HoldsFor(set) == (by_code[code / 2] != (code % 2 == 1)));
      if (set == 0) break;
    }
  });
  CHECK(codes_seen.size() == 16);
}

}  // namespace
}  // namespace trampc::testing
