#include "tests/machine/prediction.h"

#include <bit>
#include <cstring>

namespace trampc::testing {
namespace {

using machine::Byte;
using machine::Tag;
using machine::Word;

// Sets the state at the first pause, and notes it at the others, which lie before the two traps.
class Predictor : public machine::Observer {
 public:
  explicit Predictor(const Experiment& experiment) : experiment_(experiment) {}

  void Pause(uint32_t offset, machine::State& state) override {
    if (offset == 0) return Tell(state);
    // Code that rounds an address to more than 64 is run once for each alignment that it may have.
    if (std::cmp_equal(experiment_.stack_end() % state.shape.modulus, state.shape.residue)) {
      prediction.ends.push_back({experiment_.state.rip + offset, state});
    }
  }

  Prediction prediction;

 private:
  void Name(std::span<const Byte> names, const void* real) {
    for (size_t i = 0; i < names.size(); ++i) {
      prediction.named_bytes[names[i].bits()] = static_cast<const uint8_t*>(real)[i];
    }
  }

  Word WordFor(uint64_t real, Told told, const Word& name) {
    if (told.kind == Told::Kind::kStackAddress) {
      return Word::Stack(static_cast<int64_t>(real - experiment_.stack_end()));
    }
    if (told.kind == Told::Kind::kName) {
      Name(name, &real);
      return name;
    }
    Word word;
    for (size_t i = 0; i < 8; ++i) word[i] = Byte::Number(real >> 8 * i, told.unknown >> 8 * i);
    return word;
  }

  void TellWide(machine::State& state, Register id, const void* real, size_t size) {
    if (experiment_.names_others) return Name(std::span(state.vectors.Edit(id)).first(size), real);
    machine::Wide& bytes = state.vectors.Edit(id);
    for (size_t i = 0; i < size; ++i) bytes[i] = Byte::Number(static_cast<const uint8_t*>(real)[i]);
  }

  void Tell(machine::State& state) {
    const ProcessorState& real = experiment_.state;
    if (state.shape.modulus < 64) {
      state.shape.modulus = 64;
      state.shape.residue = static_cast<int64_t>(experiment_.stack_end() % 64);
    }
    state.shape.rsp = Experiment::kRspAt - Experiment::kStackBytes;
    for (int i = 0; i < kGeneralRegisters; ++i) {
      state.generals[i] = WordFor(real.general[i], experiment_.generals[i], state.generals[i]);
    }
    for (int at = 0; at < Experiment::kStackBytes; at += 8) {
      uint64_t word = 0;
      std::memcpy(&word, &experiment_.stack[at], 8);
      state.stack.EditWord(at - Experiment::kStackBytes) =
          WordFor(word, experiment_.stack_words[at / 8], Word::Named(Tag::kCallerStack, at / 8));
    }
    state.flags.Write(isa::kAllFlags & ~isa::kSystem & ~experiment_.unknown_flags, isa::kAllFlags,
                      real.flags);
    for (int i = 0; i < kVectorRegisters; ++i)
      TellWide(state, VectorRegister(i), &real.vectors[i], 64);
    for (int i = 0; i < kMaskRegisters; ++i) TellWide(state, MaskRegister(i), &real.masks[i], 8);
    const Told of_controls = {experiment_.names_others ? Told::Kind::kName : Told::Kind::kBits};
    state.controls = WordFor(ControlWords(real), of_controls, state.controls);
    state.SetX87Depth(std::popcount(real.x87_in_use));
    for (int i = 0; i < std::popcount(real.x87_in_use); ++i) {
      machine::Wide value;
      for (size_t j = 0; j < kX87Width; ++j) value[j] = Byte::Number(real.x87[i][j]);
      state.SetX87(X87Register(i), value);
    }
    if (experiment_.samples[0].row->operation == isa::Operation::kReturn) {
      state.shape.calls.push_back(experiment_.code.size() + 1);
    }
  }

  const Experiment& experiment_;
};

}  // namespace

uint64_t ControlWords(const ProcessorState& state) {
  return uint64_t{state.mxcsr} << 8 * machine::State::kMxcsr |
         uint64_t{state.x87_control} << 8 * machine::State::kX87Control;
}

Prediction Predict(const Experiment& experiment, machine::Machine& machine) {
  constexpr uint8_t kNoInstruction = 0x06;  // The machine would go on after `int3`.
  constexpr machine::LineId kTrapsLine{1};
  const uint32_t end = experiment.code.size();
  Bytes bytes = experiment.code;
  bytes.resize(end + 2, kNoInstruction);
  const std::array<machine::Part, 2> parts = {{{.offset = 0}, {.offset = end, .line = kTrapsLine}}};
  const std::array<machine::Pause, 3> pauses = {{{0, 0}, {end, end}, {end + 1, end + 1}}};

  machine::Contract contract;
  contract.red_zone = Experiment::kStackBytes;
  machine::Annotations annotations;
  Predictor predictor(experiment);
  Faults faults = {.explains = true};
  machine.ForgetNames();
  machine.Run({.bytes = bytes,
               .parts = parts,
               .pauses = pauses,
               .origin = {0, static_cast<int64_t>(experiment.state.rip)}},
              contract, annotations, predictor, faults);

  Prediction& prediction = predictor.prediction;
  for (const Fault& fault : faults.found) {
    if (fault.span == annotations.SpanOf(kTrapsLine)) continue;
    prediction.objections.push_back(fault.explanation.message);
  }
  for (const LineBound& bound : faults.bounds) {
    if (bound.span != annotations.SpanOf(kTrapsLine)) prediction.objections.push_back(bound.reason);
  }
  return std::move(prediction);
}

}  // namespace trampc::testing
