// Where a slot lies in every configuration at once, written in the spec's own terms.
#pragma once

#include <string>
#include <vector>

#include "compiler/resolve/declarations.h"

namespace trampc {

struct SlotFormula {
  // A line for each part.
  std::string Text() const;

  std::string declaration;
  std::vector<std::string>
      addresses;          // From the frame's first line, its other lines and its views.
  std::string size;       // In bytes.
  std::string condition;  // Empty if it is always present.
};

// `name` must be a slot of the frame.
SlotFormula FormulaOfSlot(const resolve::Declarations& declarations, const std::string& name);

}  // namespace trampc
