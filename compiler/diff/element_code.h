// Do two specs do the same for each argument, or for each hook? Then it takes one list for each
// summary to tell them apart, and not a list for each element in each position.
#pragma once

#include <array>
#include <vector>

#include "compiler/check/survey.h"

namespace trampc::diff {

class ElementCode {
 public:
  // `joint` has the code of the other two, as Join leaves it.
  ElementCode(const Spec& joint, const Spec& lead, const Spec& other);

  // For each group, under the setting that was surveyed. `in_place` also asks that the code stands
  // between the same other instructions, which can matter only to the bytes.
  std::array<bool, kGroups> AreAlike(const Survey& survey, bool in_place) const;

 private:
  const Spec& joint_;
  std::vector<uint32_t> meanings_;  // By statement: equal where two say the same, labels aside.
};

}  // namespace trampc::diff
