// A fault that is planted in a right spec, and the finding that it must bring.
#pragma once

#include <doctest/doctest.h>

#include <string>

#include "compiler/source/text.h"
#include "tests/support/shell.h"

namespace trampc::testing {

struct Planted {
  std::string spec;
  std::string edit;     // For sed -E.
  std::string finding;  // The end of its message, and its check.
  std::string options;
};

// Edits `file`, and checks `root`.
inline void ExpectFound(const Scratch& scratch, const Planted& fault, const std::string& file,
                        const std::string& root) {
  const std::string right = scratch.Read(file);
  scratch.Output("sed -i -E " + ShellQuote(fault.edit) + " " + file);
  INFO(fault.spec, ": ", fault.edit);
  CHECK(scratch.Read(file) != right);
  const Outcome outcome =
      scratch.Run("trampc check --quick " + root + " " + fault.options + " 2>&1");
  CHECK(outcome.status == 1);
  CHECK_MESSAGE(Contains(outcome.out, fault.finding), fault.finding, "\n", outcome.out);
  scratch.Write(file, right);
}

}  // namespace trampc::testing
