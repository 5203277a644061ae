// For each finding, a short `trampc check` command that shows it.
#pragma once

#include <string>

#include "compiler/check/check.h"

namespace trampc {

// What the command line said, as far as a witness must say it again.
struct CheckInvocation {
  std::string spec;
  std::string types;  // The file of --types, if it was compared with a view.
  bool gives_cases = false;
  bool shows_waived = true;  // If not, a waived finding gets no command.
};

// Sets each finding's `command`. Unless the user gave the cases, the finding also becomes the one
// that its command shows, so that its message, frame and witness all speak of one case.
void AddWitnessCommands(const Spec& spec, const CheckInvocation& invocation, CheckReport& report);

}  // namespace trampc
