// The diffs of one run, and the breaks among them that someone has accepted.
#pragma once

#include <string>
#include <vector>

#include "compiler/diff/diff.h"

namespace trampc {

// A line `SPEC SUBJECT: REASON` of a file of accepted breaks.
struct AcceptedBreak {
  std::string spec;
  std::string subject;
  std::string reason;
  Location location;
};

// Throws InputError and UsageError.
std::vector<AcceptedBreak> ReadAcceptedBreaks(const std::string& path);

struct Review {
  std::string revision;  // Empty unless a repository was compared.
  std::vector<Diff> diffs;
  std::vector<AcceptedBreak> stale;
  std::vector<std::string> left_out;  // Why a submodule was not searched for specs.

  // Marks the changes that are accepted. A line that accepts nothing is stale if its spec was
  // compared, or if `saw_every_spec`.
  void Accept(const std::vector<AcceptedBreak>& accepted, bool saw_every_spec);

  Impact Verdict() const;
  bool IsExhaustive() const;
  bool HasUnacceptedBreak() const;
};

}  // namespace trampc
