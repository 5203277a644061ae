// How the code of one case changed, for people.
#pragma once

#include <string>
#include <vector>

#include "backend_x86/listing.h"

namespace trampc::diff {

struct InstructionDiff {
  std::vector<std::string> lines;    // Unified, with two lines of context.
  std::vector<std::string> summary;  // The spec lines that add or drop instructions.
  Span span;                         // The first of those.
  bool in_old_spec = false;
};

InstructionDiff DiffInstructions(const Spec& old_spec, const std::vector<ListingLine>& before,
                                 const Spec& new_spec, const std::vector<ListingLine>& after);

}  // namespace trampc::diff
