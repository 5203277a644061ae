// Asks the real compiler what some text emits, so that no rule of the language is written twice.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/audit/lift/lift.h"

namespace trampc::audit {

struct Trial {
  std::optional<Diagnostic> error;
  MachineCode code;
  std::vector<uint32_t> bytes_by_line;  // How many each line of the text emits; the first is 1.
};

Trial TryText(const Language& language, const std::string& text, uint64_t origin = 0);

}  // namespace trampc::audit
