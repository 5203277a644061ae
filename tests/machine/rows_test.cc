// Holds the machine's rule for each row against the processor. TRAMPC_ROUNDS sets how many states
// each shape of each row is run from, and TRAMPC_SEED picks other states.
#include <doctest/doctest.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "tests/machine/comparison.h"
#include "tests/machine/settings.h"
#include "tests/support/short_run.h"

namespace trampc::testing {
namespace {

using enum isa::Operation;

struct Laboratory {
  Comparison Run(const Experiment& experiment) {
    return CompareWithProcessor(experiment, processor, machine);
  }

  Processor processor;
  Runnable runnable{processor};
  machine::Machine machine;
  Random random{NumberFromEnvironment("TRAMPC_SEED", 0)};
  uint64_t rounds = NumberFromEnvironment("TRAMPC_ROUNDS", IsShortRun() ? 3 : 12);
};

std::string Joined(const std::vector<std::string>& items) {
  return fmt::format("{}", fmt::join(items, ", "));
}

void CheckIsTrue(const Comparison& comparison) {
  CHECK(Joined(comparison.wrong) == "");
  if (comparison.has_faulted) CHECK_FALSE(comparison.objections.empty());
}

bool IsFlag(const std::string& place, isa::FlagSet flags) {
  return std::ranges::any_of(isa::kFlagNames, [&](const isa::NamedFlag& each) {
    return (each.flag & flags) != 0 && each.name == place;
  });
}

// The flags that the manual leaves undefined for some counts only.
isa::FlagSet UndefinedByCount(const Experiment& experiment) {
  const Sample& sample = experiment.samples[0];
  if (sample.row->forms.find("c1") == std::string_view::npos) return 0;
  const isa::Operand& by = sample.operands[1];
  const int width = sample.operands[0].width;
  const int count =
      static_cast<int>(by.is_register() ? experiment.state.general[kRcx] : by.number) &
      (width == 8 ? 63 : 31);
  const bool loses_carry = count >= 8 * width && (sample.row->operation == kShiftLeft ||
                                                  sample.row->operation == kShiftRight);
  return (count > 1 ? isa::kOverflow : 0) | (loses_carry ? isa::kCarry : 0);
}

// Though all inputs are known.
bool MayBeUnknown(const Experiment& experiment, const std::string& place) {
  const Sample& sample = experiment.samples[0];
  if (IsFlag(place, sample.row->flags.spoils | UndefinedByCount(experiment))) return true;
  const bool is_first = !sample.operands.empty() && sample.operands[0].is_register() &&
                        place == RegisterName(sample.operands[0].reg);
  switch (sample.row->operation) {
    case kReadClock: return place == "rax" || place == "rdx";
    case kReadClockAndCore: return place == "rax" || place == "rdx" || place == "rcx";
    // The system flags, and the state's private parts.
    case kPushFlags:
    case kSaveLegacy:
    case kSaveState:
    case kSaveChangedState:
    case kSaveCompactState: return place.starts_with("[rsp");
    // The manual leaves the result for zero undefined.
    case kLowestBit:
    case kHighestBit: return is_first;
    // Processors differ on whether a failure clears the register's upper half.
    case kCompareExchange: return is_first && sample.operands[0].width == 4;
    default: return false;
  }
}

// An address in the stack is no constant, and a row may compute with one that it is reached by.
bool ComputesWithAddress(const Experiment& experiment) {
  const Sample& sample = experiment.samples[0];
  const auto is_address = [&](const isa::Operand& operand) {
    return operand.is_register() && IsGeneral(operand.reg) &&
           experiment.generals[operand.reg].kind == Told::Kind::kStackAddress;
  };
  const bool has_memory = std::ranges::any_of(sample.operands, &isa::Operand::is_memory);
  const isa::Footprint footprint = isa::FootprintOf(EncodeByZydis(sample));
  if (sample.row->operation == kAddress) return sample.operands[1].reg == kRsp;
  return has_memory && std::ranges::any_of(footprint.reads, [&](const isa::Operand& operand) {
           return operand.reg != kRsp && is_address(operand);
         });
}

TEST_CASE("from a known state, the machine knows what the processor does") {
  if (!CanRunCode()) return;
  Laboratory laboratory;
  MESSAGE("skipped, as they cannot run here:", laboratory.runnable.skipped());
  for (const isa::Row* row : laboratory.runnable.rows()) {
    uint64_t completed = 0;
    for (const Shape& shape : laboratory.runnable.shapes_of(*row)) {
      for (uint64_t round = 0; round < laboratory.rounds; ++round) {
        const Experiment experiment =
            OneInstruction(shape, Disclosure::kAll, laboratory.processor, laboratory.random);
        Comparison comparison = laboratory.Run(experiment);
        INFO(comparison.story);
        CheckIsTrue(comparison);
        if (comparison.has_faulted || ComputesWithAddress(experiment)) continue;
        ++completed;
        std::erase_if(comparison.unknown,
                      [&](const std::string& place) { return MayBeUnknown(experiment, place); });
        CHECK(Joined(comparison.unknown) == "");
        // What xsaveopt writes depends on the past, so it is always a bound.
        CHECK_MESSAGE(comparison.objections.empty() == (row->operation != kSaveChangedState),
                      Joined(comparison.objections));
      }
    }
    CHECK_MESSAGE((completed > 0) == (row->operation != kTrap), row->names);
  }
}

TEST_CASE("from a partly known state, what the machine claims is true") {
  if (!CanRunCode()) return;
  Laboratory laboratory;
  for (const isa::Row* row : laboratory.runnable.rows()) {
    for (const Shape& shape : laboratory.runnable.shapes_of(*row)) {
      for (uint64_t round = 0; round < laboratory.rounds; ++round) {
        const Comparison comparison = laboratory.Run(
            OneInstruction(shape, Disclosure::kSome, laboratory.processor, laboratory.random));
        INFO(comparison.story);
        CheckIsTrue(comparison);
      }
    }
  }
}

TEST_CASE("what the machine claims stays true when it computes with its own results") {
  if (!CanRunCode()) return;
  Laboratory laboratory;
  for (uint64_t round = 0; round < 1000 * laboratory.rounds; ++round) {
    const Comparison comparison =
        laboratory.Run(ShortSequence(laboratory.runnable, laboratory.processor, laboratory.random));
    INFO(comparison.story);
    CheckIsTrue(comparison);
  }
}

}  // namespace
}  // namespace trampc::testing
