// Two specs as one, so that what the checker plans for it tells apart all that either one does.
#pragma once

#include <string>
#include <vector>

#include "compiler/spec/spec.h"

namespace trampc::diff {

struct Joint {
  // The inputs, slots and code of `lead`, then those of `other`. It accepts what both accept, and
  // assumes what `lead` does. An input that only `other` has is read as its default.
  Spec spec;
  size_t lead_requirements = 0;           // The rest are those that only `other` has.
  std::vector<std::string> new_defaults;  // Inputs and fields of both whose defaults differ.
  std::vector<std::string> new_types;  // If there are any, `spec` has only the inputs of `other`.
  std::vector<Setting> new_settings;
  std::vector<uint32_t> unpaired;  // The instructions of `spec` that only one of the two has.
};

Joint Join(const Spec& lead, const Spec& other);

// Widens the inputs of a joint spec to take every case of `other` too.
void AdmitCasesOf(const Spec& other, Spec& joint);

// Whether the two resolved to the same thing, but for where things were written.
bool AreTheSame(Spec a, Spec b);

}  // namespace trampc::diff
