// Runs an experiment on the processor and on the machine, and compares.
#pragma once

#include <string>
#include <vector>

#include "compiler/machine/machine.h"
#include "tests/machine/experiment.h"

namespace trampc::testing {

struct Comparison {
  bool has_faulted = false;             // On the processor.
  std::vector<std::string> objections;  // The machine's findings and bounds.
  // The places, such as "rax" or "carry", of which the machine says something false,
  std::vector<std::string> wrong;
  // and those of which it does not know all.
  std::vector<std::string> unknown;
  std::string story;  // The code, and the registers before and after.
};

Comparison CompareWithProcessor(const Experiment& experiment, Processor& processor,
                                machine::Machine& machine);

}  // namespace trampc::testing
