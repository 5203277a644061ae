// What the machine says of an experiment.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "compiler/machine/machine.h"
#include "tests/machine/experiment.h"

namespace trampc::testing {

struct Prediction {
  struct End {
    uint64_t rip = 0;
    machine::State state;
  };
  std::vector<End> ends;  // The processor's must be among them, unless there is an objection.
  std::vector<std::string> objections;
  std::unordered_map<uint32_t, uint8_t>
      named_bytes;  // What each really was at the start, by Byte::bits.
};

Prediction Predict(const Experiment& experiment, machine::Machine& machine);

// Laid out as in machine::State::controls.
uint64_t ControlWords(const ProcessorState& state);

}  // namespace trampc::testing
