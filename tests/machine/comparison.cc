#include "tests/machine/comparison.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>

#include "tests/machine/prediction.h"

namespace trampc::testing {
namespace {

using machine::Byte;
using machine::Tag;
using machine::Word;

// Holds one state of the machine against the processor's.
class Judge {
 public:
  Judge(const Experiment& experiment, const Prediction& prediction)
      : experiment_(experiment), given_names_(prediction.named_bytes) {}

  void Compare(const Prediction::End& end, const ProcessorState& real, const Processor& processor) {
    const machine::State& state = end.state;
    if (end.rip != real.rip) wrong.emplace_back("rip");
    for (int i = 0; i < kGeneralRegisters; ++i) {
      CompareRegister(state, GeneralRegister(i), &real.general[i], 8);
    }
    for (int i = 0; i < processor.vector_count(); ++i) {
      CompareRegister(state, VectorRegister(i), &real.vectors[i], processor.vector_width());
    }
    for (int i = 0; i < kMaskRegisters && processor.has_avx512(); ++i) {
      CompareRegister(state, MaskRegister(i), &real.masks[i], 8);
    }
    if (real.x87_in_use != (1 << state.shape.x87_depth) - 1) wrong.emplace_back("the x87 depth");
    for (int i = 0; i < static_cast<int>(state.shape.x87_depth); ++i) {
      CompareRegister(state, X87Register(i), &real.x87[i], kX87Width);
    }
    const uint64_t controls = ControlWords(real);
    CompareBytes(state.controls, &controls, [] { return "the control words"; });
    CompareFlags(state, real);
    for (int at = 0; at < Experiment::kStackBytes; at += 8) {
      CompareBytes(state.stack.WordAt(at - Experiment::kStackBytes),
                   reinterpret_cast<const void*>(experiment_.stack_start + at),
                   [&] { return fmt::format("[rsp{:+}]", at - Experiment::kRspAt); });
    }
  }

  std::vector<std::string> wrong;
  std::vector<std::string> unknown;

 private:
  machine::Bits Claim(Byte byte, uint8_t real) {
    if (!byte.is_plain()) return {0, 0xff};
    if (byte.tag() == Tag::kNumber && byte.has_identity()) return {byte.name()};
    if (byte.tag() == Tag::kStack) {
      const int64_t offset = int64_t{byte.name()} - Word::kStackReach;
      return {(experiment_.stack_end() + offset) >> 8 * byte.part() & 0xff};
    }
    if (const auto given = given_names_.find(byte.bits()); given != given_names_.end()) {
      return {given->second};
    }
    // Of a name that the machine has made, all copies must at least be equal.
    if (byte.has_identity()) return {new_names_.emplace(byte.bits(), real).first->second};
    const machine::Bits bits = Word::Filled(byte).bits();
    return {bits.value & 0xff, bits.unknown & 0xff};
  }

  void CompareBytes(std::span<const Byte> bytes, const void* real, const auto& name) {
    bool is_wrong = false;
    bool is_unknown = false;
    for (size_t i = 0; i < bytes.size(); ++i) {
      const uint8_t found = static_cast<const uint8_t*>(real)[i];
      const machine::Bits claim = Claim(bytes[i], found);
      is_wrong |= ((claim.value ^ found) & ~claim.unknown) != 0;
      is_unknown |= !claim.is_known();
    }
    if (is_wrong) wrong.emplace_back(name());
    if (is_unknown) unknown.emplace_back(name());
  }

  void CompareRegister(const machine::State& state, Register id, const void* real, size_t size) {
    const machine::Wide bytes = state.Get(id);
    CompareBytes(std::span(bytes).first(size), real, [&] { return RegisterName(id); });
  }

  void CompareFlags(const machine::State& state, const ProcessorState& real) {
    const machine::Flags& flags = state.flags;
    const uint64_t claimed = flags.set | (flags.as_at_entry & experiment_.state.flags);
    for (const isa::NamedFlag& each : isa::kFlagNames) {
      if (((flags.known | flags.as_at_entry) & each.flag) == 0) {
        unknown.emplace_back(each.name);
      } else if (((claimed ^ real.flags) & each.flag) != 0) {
        wrong.emplace_back(each.name);
      }
    }
    // A jump will take the zero flag to say whether these are zero.
    const bool is_zero = (real.flags & isa::kZero) != 0;
    if (state.tested_register != kNoRegister &&
        is_zero != (real.general[state.tested_register] == 0)) {
      wrong.emplace_back("the register that was tested");
    }
    const auto is_known_nonzero = [&](Byte byte) { return Claim(byte, 0).value != 0; };
    if (is_zero && std::ranges::any_of(state.tested, is_known_nonzero)) {
      wrong.emplace_back("the value that was tested");
    }
  }

  const Experiment& experiment_;
  const std::unordered_map<uint32_t, uint8_t>& given_names_;
  std::map<uint32_t, uint8_t> new_names_;
};

std::string ToldText(Told told) {
  if (told.kind == Told::Kind::kName) return " (named)";
  if (told.kind == Told::Kind::kStackAddress) return " (in the stack)";
  return told.unknown != 0 ? fmt::format(" (unknown bits {:#x})", told.unknown) : "";
}

std::string Story(const Experiment& experiment, const ProcessorState& after) {
  std::string story;
  for (const Sample& sample : experiment.samples)
    story += Disassembled(EncodeByZydis(sample)) + "\n";
  story += fmt::format("flags: {:#x}{} -> {:#x}\n", experiment.state.flags,
                       ToldText({.unknown = experiment.unknown_flags}), after.flags);
  for (int i = 0; i < kGeneralRegisters; ++i) {
    story += fmt::format("{}: {:#x}{} -> {:#x}\n", RegisterName(GeneralRegister(i)),
                         experiment.state.general[i], ToldText(experiment.generals[i]),
                         after.general[i]);
  }
  return story;
}

}  // namespace

Comparison CompareWithProcessor(const Experiment& experiment, Processor& processor,
                                machine::Machine& machine) {
  processor.Load(experiment.code);
  std::memcpy(reinterpret_cast<void*>(experiment.stack_start), experiment.stack.data(),
              experiment.stack.size());
  ProcessorState real = experiment.state;
  const bool has_trapped = processor.Run(real).signal == SIGTRAP;
  --real.rip;  // To the trap that it has passed.

  const Prediction prediction = Predict(experiment, machine);
  Comparison comparison = {
      .has_faulted = !has_trapped || real.rip < experiment.state.rip + experiment.code.size(),
      .objections = prediction.objections};
  if (!comparison.has_faulted) {
    comparison.wrong = {"where it ends"};
    for (size_t i = 0; i < prediction.ends.size() && !comparison.wrong.empty(); ++i) {
      Judge judge(experiment, prediction);
      judge.Compare(prediction.ends[i], real, processor);
      comparison.wrong = std::move(judge.wrong);
      comparison.unknown = std::move(judge.unknown);
    }
    if (prediction.ends.size() > 1) comparison.unknown.emplace_back("which way it goes");
  }
  comparison.story = Story(experiment, real);
  return comparison;
}

}  // namespace trampc::testing
