// What one case did wrong.
#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "compiler/spec/spec.h"

namespace trampc {

struct Explanation {
  std::string message;
  std::vector<std::pair<Span, std::string>> notes;  // The other places involved.
  std::map<uint32_t, std::string> remarks;          // By slot, for the drawing of the frame.
};

struct Fault {
  Check check = Check::kEvaluation;
  Span span;
  Explanation explanation;
};

// Keeps one fault for each check and place. Most runs only ask whether there is one, so
// explanations are written only on request.
struct Faults {
  void Add(Check check, Span span, const auto& explain) {
    if (Find(check, span) == nullptr)
      found.push_back({check, span, explains ? explain() : Explanation{}});
  }

  const Fault* Find(Check check, Span span) const {
    const auto fault = std::ranges::find_if(
        found, [&](const Fault& f) { return f.check == check && f.span == span; });
    return fault != found.end() ? &*fault : nullptr;
  }

  bool explains = false;
  std::vector<Fault> found;
};

}  // namespace trampc
