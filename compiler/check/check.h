// Checks every configuration of a spec.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/access/flat_view.h"
#include "compiler/check/method.h"
#include "compiler/check/prove/effort.h"
#include "compiler/check/search/effort.h"
#include "compiler/instantiate/case.h"
#include "compiler/machine/fault.h"

namespace trampc {

class TypeFile;

struct Finding {
  Check check = Check::kEvaluation;
  Span span;
  Explanation explanation;
  uint32_t waiver = kNoIndex;  // The first of Spec::waivers that covers it.
  bool is_waived = false;
  std::optional<Case> witness;   // Its addresses are symbols: see Complete() in witness.h.
  std::optional<Access> access;  // The rest of the witness, for a view at a struct.
  std::string command;           // Empty until AddWitnessCommands() in witness_command.h.
};

struct CheckReport {
  std::vector<Finding> findings;    // In the order of the spec's lines.
  std::vector<std::string> bounds;  // How it falls short of every input that the spec allows.
  uint64_t configurations = 0;      // The cases that were run.
  Method method = Method::kSearch;
  std::optional<Case> simplest_case;  // Of those that the spec allows.
  std::vector<Diagnostic> warnings;   // For the caller to fill: see warnings.h.

  bool is_exhaustive() const { return bounds.empty(); }
  bool passes() const;
};

struct CheckOptions {
  bool honours_waivers = true;
  // At the first finding that is not waived; then it is not exhaustive.
  bool stops_at_first = false;
  const TypeFile* types = nullptr;  // To compare a view at a struct with.
  bool is_quick = false;            // Only search.
  size_t search_effort = search::kFullEffort;
  prove::Progress progress;  // It may be called from any thread.
};

// As CheckReport::bounds has it.
std::string BoundText(const Spec& spec, const LineBound& bound);
// The bound of a result that rests on search alone.
std::string SearchBound(uint64_t cases);

// How a limit of the checker reaches the user: as an InputError.
[[noreturn]] void ThrowPastLimit(const Spec& spec, const std::length_error& limit);

// Throws InputError for a spec that is too large to check at all.
CheckReport CheckSpec(const Spec& spec, const CheckOptions& options = {});

}  // namespace trampc
