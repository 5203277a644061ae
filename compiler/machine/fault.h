// What one run did wrong, and what it could not follow.
#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "compiler/machine/checks.h"
#include "compiler/source/source_file.h"

namespace trampc {

namespace machine {
// How a message names a word of the function's arguments, before its number.
inline constexpr const char* kArgumentWord = "argument word";
}  // namespace machine

struct Explanation {
  std::string message;
  std::vector<std::pair<Span, std::string>> notes;  // The other places involved.
  std::map<uint32_t, std::string> remarks;          // By slot, for the drawing of the frame.
  bool is_only_possible = false;  // The code may be right, but nothing shows that it is.
  bool lacks_base = false;  // A slot is named, but its base register does not point at the stack.
  bool is_of_some_paths = false;  // What is read has been written on the other paths.
  std::string place;              // Such as "on return, rax", where a wrong value is found.
};

struct Fault {
  Check check = Check::kEvaluation;
  Span span;
  Explanation explanation;
};

// Something that may be right or wrong: the machine cannot tell.
struct LineBound {
  Span span;
  std::string reason;
};

// Keeps one fault for each check and place, and one bound for each place. Most runs only ask
// whether there is a fault, so explanations are written only on request.
struct Faults {
  void Add(Check check, Span span, const auto& explain) {
    if (found.size() < repeats || Find(check, span) == nullptr)
      found.push_back({check, span, explains ? explain() : Explanation{}});
  }

  void AddBound(Span span, const auto& give_reason) {
    if (std::ranges::find(bounds, span, &LineBound::span) == bounds.end())
      bounds.push_back({span, give_reason()});
  }

  const Fault* Find(Check check, Span span) const {
    const auto fault = std::ranges::find_if(
        found, [&](const Fault& f) { return f.check == check && f.span == span; });
    return fault != found.end() ? &*fault : nullptr;
  }

  bool explains = false;
  std::vector<Fault> found;
  std::vector<LineBound> bounds;
  size_t repeats = 0;  // Until it has this many faults, it keeps every one.
};

}  // namespace trampc
